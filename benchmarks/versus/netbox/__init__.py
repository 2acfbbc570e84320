"""Pages, the REST API, bulk writes, the first start and idle memory, beside NetBox."""
