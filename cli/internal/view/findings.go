package view

import (
	"fmt"
	"strings"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Plan adds each pool's diff and then, next to the prompt, what would happen to each host.
func (p *Page) Plan(plan *casementv1.PreviewResponse) {
	for _, pool := range plan.GetPools() {
		p.Blank()
		p.poolChange(pool)
	}
	p.Blank()
	counts, longest := map[casementv1.Effect]int{}, 0
	for _, h := range plan.GetHosts() {
		longest = max(longest, width(h.GetHost()))
	}
	for _, h := range plan.GetHosts() {
		counts[h.GetEffect()]++
		name := strings.ToLower(strings.TrimPrefix(h.GetEffect().String(), "EFFECT_"))
		p.Field(pad(name, 8)+pad(h.GetHost(), min(longest, 40))+gap, h.GetDetail())
		if h.GetFault() != "" {
			p.field(red, "  - ", h.GetFault())
		}
	}
	var sum []string
	for _, e := range []struct {
		effect casementv1.Effect
		words  string
	}{
		{casementv1.Effect_EFFECT_JOIN, "to join"}, {casementv1.Effect_EFFECT_LEAVE, "to leave"}, {casementv1.Effect_EFFECT_HELD, "held for confirmation"},
		{casementv1.Effect_EFFECT_DRAIN, "to drain"}, {casementv1.Effect_EFFECT_REBOOT, "to reboot"}, {casementv1.Effect_EFFECT_LIVE, "to change while serving"},
	} {
		if counts[e.effect] > 0 {
			sum = append(sum, fmt.Sprint(counts[e.effect], " ", e.words))
		}
	}
	if len(plan.GetHosts()) > 0 {
		p.Blank()
	}
	p.field(bold, "Hosts: ", strings.Join(append(sum, fmt.Sprint(plan.GetUnchangedHosts(), " unchanged.")), ", "))
}

func (p *Page) poolChange(pool *casementv1.PoolChange) {
	title := "Pool " + pool.GetPool()
	switch from, to := pool.GetFromRevision(), pool.GetToRevision(); {
	case pool.GetFault() != "":
		p.field(red, "", title+" cannot be planned: "+pool.GetFault())
		return
	case from == "":
		p.field(bold, "", title+": first revision "+to)
	case from == to:
		p.field(bold, "", title+": its settings change, and it stays at revision "+to)
	default:
		p.field(bold, "", title+": revision "+from+" to "+to)
	}
	for row := range strings.Lines(pool.GetDiff()) {
		p.add(map[byte]color{'-': red, '+': green}[row[0]], row)
	}
}

// HostCheck adds the outcome of a preflight.
func (p *Page) HostCheck(address string, result *casementv1.CheckHostResponse) {
	p.Field("Host key:  ", result.GetHostKeyFingerprint())
	p.Field("Windows:   ", result.GetWindowsVersion())
	p.Field("Node:      ", result.GetNodeName()+when(result.GetNodeIp() != "", " ("+result.GetNodeIp()+")"))
	p.Blank()
	failure := " cannot join:"
	if steps := result.GetMigrationSteps(); len(steps) > 0 {
		failure = " cannot be moved:"
		p.Field("", "WMCO configured this host. The migration will:")
		for i, step := range steps {
			p.Field(fmt.Sprintf("  %d. ", i+1), step)
		}
		p.Blank()
	}
	if len(result.GetFaults()) == 0 {
		p.field(green, "", address+" passes preflight.")
		return
	}
	p.field(red, "", address+failure)
	for _, f := range result.GetFaults() {
		p.Field("  - ", f.GetReason()+": "+f.GetMessage())
	}
}

// ClusterChecks adds a verdict for each check.
func (p *Page) ClusterChecks(checks []*casementv1.ClusterCheck) {
	longest := 0
	for _, c := range checks {
		longest = max(longest, width(c.GetName()))
	}
	for _, c := range checks {
		verdict, shade := "FAIL", red
		switch c.GetVerdict() {
		case casementv1.Verdict_VERDICT_OK:
			verdict, shade = "ok", plain
		case casementv1.Verdict_VERDICT_WARNING:
			verdict, shade = "WARN", yellow
		}
		p.field(shade, pad(verdict, 6)+pad(c.GetName(), longest)+gap, c.GetMessage())
	}
}
