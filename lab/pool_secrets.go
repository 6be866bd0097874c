package lab

import "github.com/casement-project/casement/api/v1alpha1"

// UsableByPools returns the labels that a user puts on a Secret for a pool to name it.
func UsableByPools() map[string]string { return map[string]string{v1alpha1.LabelUsableByPools: "true"} }
