package apply

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"
)

// withServer returns a kubeconfig whose first cluster has that server, or nil if there is nothing to change.
// It keeps order and quoting, because tokenIsNew compares the bootstrap kubeconfig byte for byte.
func withServer(kubeconfig []byte, server string) ([]byte, error) {
	var document yaml.Node
	if yaml.Unmarshal(kubeconfig, &document) != nil {
		return nil, nil // The kubelet reports a file that it cannot read.
	}
	clusters := yamlField(yamlFirst(&document), "clusters")
	value := yamlField(yamlField(yamlFirst(clusters), "cluster"), "server")
	if value == nil || value.Value == server {
		return nil, nil
	}
	value.SetString(server)
	value.Style = yaml.DoubleQuotedStyle

	var edited bytes.Buffer
	encoder := yaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return edited.Bytes(), err
}

func yamlFirst(node *yaml.Node) *yaml.Node {
	if node == nil || len(node.Content) == 0 {
		return nil
	}
	return node.Content[0]
}

func yamlField(node *yaml.Node, name string) *yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i+1]
		}
	}
	return nil
}
