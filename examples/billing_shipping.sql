-- Billing and shipping keep their orders in databases of their own, and name their columns differently.
ATTACH ':memory:' AS billing;
ATTACH ':memory:' AS shipping;
CREATE TABLE billing.orders AS
SELECT invoice, custname, replace(totalprice, ',', '')::DECIMAL(12, 2) AS totalprice FROM 'examples/billing.csv';
CREATE TABLE shipping.orders AS SELECT parcel, client, amount::DECIMAL(12, 2) AS amount FROM 'examples/shipping.csv';

SELECT custname, billing_total, shipping_total, difference, status
FROM dedup_reconcile(['billing.orders', 'shipping.orders'], match := ['custname=client'], total := 'totalprice=amount');
