package pools

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestAHookWhoseSecretIsUnusableIsNotRunAndTheOthersAre(t *testing.T) {
	const spec = `hooks: {beforeDrain: [{name: lb, webhook: {url: "https://lb.test/", secret: lb}}, {name: board, approval: {}}]}`
	lb, board := HookKey{v1alpha1.StepBeforeDrain, "lb"}, HookKey{v1alpha1.StepBeforeDrain, "board"}
	secret := labelledSecret("lb", map[string]string{"token": "abc\n"})
	target := resolveYAML(t, spec, Inputs{}, secret)
	if target.Fault.Found() || target.Hooks[lb].Login.Token != "abc" {
		t.Fatalf("got %v and %+v", target.Fault, target.Hooks[lb])
	}
	if plain := resolveYAML(t, "{}", Inputs{}); plain.RevisionName() != target.RevisionName() || plain.Live.Hash("") != target.Live.Hash("") {
		t.Error("hooks change what hosts are sent")
	}
	secret.Labels = nil
	target = resolveYAML(t, spec, Inputs{}, secret)
	if !strings.Contains(target.Fault.Message, "not labelled") || target.Hooks[lb] != nil || target.Hooks[board] == nil {
		t.Errorf("with no label: %v and %v", target.Fault, target.Hooks)
	}
}
