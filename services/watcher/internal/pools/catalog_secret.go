package pools

// CatalogSecret is the name of the Secret that stores a pool's catalog.
func CatalogSecret(pool string) string { return "casement-revisions-" + pool }

// ContentsSecret is the name of the Secret that stores the contents of a revision's files.
func ContentsSecret(pool, revision string) string { return "casement-files-" + pool + "-" + revision }
