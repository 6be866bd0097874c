package chart

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab"
)

var binaries = []string{"casement", "casement-watcher", "casement-configurator", "casement-drainer", "casement-csr-approver"}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func own(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: lab.Namespace, Name: name}
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
