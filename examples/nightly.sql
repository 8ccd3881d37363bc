-- Run each night on a warehouse that holds `customers`: dedupsql sql warehouse.duckdb -f examples/nightly.sql
-- All three outputs are replaced together or not at all, and a customer's group_id never changes without a reason.
BEGIN;

-- On the first night there are no groups yet.
CREATE TABLE IF NOT EXISTS customer_groups AS SELECT *, NULL::BIGINT AS group_id FROM customers LIMIT 0;

CREATE TEMP TABLE tonight AS
FROM dedup('customers', id := 'id', match := ['name'], such_that := 'sum(billed) = sum(shipped)',
           previous := 'customer_groups');

CREATE OR REPLACE TABLE customer_changes AS FROM dedup_changes('customer_groups', 'tonight', id := 'id');
CREATE OR REPLACE TABLE customer_groups AS FROM tonight;
CREATE OR REPLACE TABLE golden_customers AS FROM dedup_golden('customer_groups');
DROP TABLE tonight;

COMMIT;
