-- A parks department stores the fees that each member has paid, and also knows what each registration costs. The two
-- agree for a person, but not for each spelling of a person's name.
CREATE TABLE members (name VARCHAR, fees_stored DECIMAL(8, 2));
INSERT INTO members VALUES
    ('Margaret Ellison', 95.00), ('Tobias Wren', 40.00), ('Priya Raman', 70.00), ('Priya Ramesh', 25.00),
    ('Gordon Achterberg', 30.00);

CREATE TABLE activities (activity VARCHAR, fee DECIMAL(8, 2));
INSERT INTO activities VALUES ('kayaking', 40.00), ('pottery', 30.00), ('birding', 25.00);

CREATE TABLE registrations (name VARCHAR, activity VARCHAR);
INSERT INTO registrations VALUES
    ('Margaret Ellison', 'kayaking'), ('Margret Ellison', 'pottery'), ('Ellison, Margaret', 'birding'),
    ('Tobias Wren', 'kayaking'), ('Priya Raman', 'kayaking'), ('Priya Ramann', 'pottery'), ('Priya Ramesh', 'birding'),
    ('Gordon Achterberg', 'pottery');

WITH derived AS (SELECT name, sum(fee) AS fees FROM registrations JOIN activities USING (activity) GROUP BY name),
spellings AS (
    SELECT name, coalesce(fees_stored, 0) AS fees_stored, coalesce(fees, 0) AS fees_derived
    FROM members FULL JOIN derived USING (name)
)
SELECT string_agg(name, '; ' ORDER BY name) AS spellings, sum(fees_derived) AS fees, bool_and(group_ok) AS agrees
FROM dedup('spellings', match := ['name'], such_that := 'sum(fees_stored) = sum(fees_derived)')
GROUP BY group_id
ORDER BY spellings;
