package pools

// CatalogSecret is the name of the Secret that stores a pool's catalog.
func CatalogSecret(pool string) string { return "casement-revisions-" + pool }
