SELECT unhex(replace(value, '-', '')) FROM items
