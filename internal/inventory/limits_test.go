package inventory

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// allocated is the memory that a function asks for in all, which is more than it holds at any time.
func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAFilePastALimitIsRefusedCheaply(t *testing.T) {
	long := strings.Repeat("x", 500<<10)
	repeated := func(anchor string, times int) string {
		return "a: &a " + anchor + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
	}
	nested := "a0: &a0 [x, x]\n"
	for i := range 80 {
		nested += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	lists := strings.Repeat(`{"apiVersion":"v1","kind":"List","items":[`, 2000) + `"` + long + `"` + strings.Repeat("]}", 2000)
	for name, c := range map[string]struct{ text, want string }{
		"one text repeated":         {repeated(long, 23_000), "aliases expanded"},
		"aliases of aliases":        {nested, "aliases expanded"},
		"aliases over documents":    {strings.Repeat(repeated(long[:1<<10], 1000)+"---\n", 100), "aliases expanded"},
		"aliases in a second value": {"a: b\n...\n" + repeated("!!binary "+long, 1000), "more follows"},
		"an alias of itself":        {"a: &a [*a]", "contains itself"},
		"flat":                      {strings.Repeat("- a\n", 15<<20), "over 16 MiB"},
		"dense":                     {"[" + strings.Repeat("a,", 7<<20) + "]", "over 250000 values"},
		"many documents":            {strings.Repeat("a\n---\n", 100_000), "over 20000 documents"},
		"many JSON objects":         {strings.Repeat("{}", 100_000), "over 20000 documents"},
		"Lists in Lists":            {lists, "nested more than 3 deep"},
		"one huge pool":             {poolHead + "spec: {taints: [" + strings.Repeat("1,", 30_000) + "]}", "over 25000 values"},
	} {
		var faults []error
		used := allocated(func() { faults = ReadManifests("f", strings.NewReader(c.text)).Faults })
		if got := fmt.Sprint(faults); !strings.Contains(got, c.want) || used > 128<<20 {
			t.Errorf("%s: got %.200s after allocating %d MiB, want %q", name, got, used>>20, c.want)
		}
		if _, err := ReadObjects(strings.NewReader(c.text)); err == nil && name != "one huge pool" {
			t.Errorf("%s: ReadObjects accepts it", name)
		}
	}
}

func TestAFullFleetThatSharesSettingsByAliasIsRead(t *testing.T) {
	var file strings.Builder
	file.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := range MaxHosts {
		labels := "*web"
		if i == 0 {
			labels = "&web {team: web, tier: front}"
		}
		fmt.Fprintf(&file, "- apiVersion: casement.dev/v1alpha1\n  kind: WindowsHost\n  metadata: {name: win-%d}\n", i)
		fmt.Fprintf(&file, "  spec: {address: win-%d.example.com, labels: %s}\n", i, labels)
	}
	m := ReadManifests("f", strings.NewReader(file.String()))
	if len(m.Faults) > 0 || len(m.Hosts) != MaxHosts || m.Hosts[MaxHosts-1].Spec.Labels["team"] != "web" {
		t.Errorf("got %d hosts, and the faults %.200v", len(m.Hosts), m.Faults)
	}
}
