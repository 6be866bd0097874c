package admin

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/lab/labtest"
)

func TestLogsSaysWhenItLeavesLinesOut(t *testing.T) {
	r := newRig(labtest.Shared(t))
	h := r.Join(1)[0]
	line := "begin " + strings.Repeat("x", 93) + "\n"
	r.Must(h.WriteFile(`C:\var\log\kubelet\kubelet.log.1`, []byte(strings.Repeat(line, 5000))))

	r.casement("logs", h.Name, "kubelet", "--tail", "2000").succeeds(`\Abegin `)
	got := r.casement("logs", h.Name, "kubelet", "--tail", "5000")
	got.expect(got.code == 0 && strings.HasPrefix(got.stdout, line), got.stderr, []string{"earlier lines are left out.*256 KiB"})
}
