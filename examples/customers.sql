-- Billing and shipping spell the same customers differently. A real customer's two totals agree.
SELECT group_id, name, billed, shipped, group_ok
FROM dedup('examples/customers.csv', match := ['name'], such_that := 'sum(billed) = sum(shipped)')
ORDER BY group_id, id;
