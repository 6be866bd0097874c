package view

import (
	"slices"

	"github.com/casement-project/casement/internal/podnetwork"
)

// NetworkChanges shows what casement network prepare will change, and what that interrupts.
func (p *Page) NetworkChanges(fixable podnetwork.Findings) {
	p.add(bold, "Windows nodes need these changes:")
	var interrupts []string
	for _, finding := range fixable {
		fix := finding.Fix
		p.Field("  - ", fix.Object.String()+": "+fix.Description)
		if fix.Interrupts != "" && !slices.Contains(interrupts, fix.Interrupts) {
			interrupts = append(interrupts, fix.Interrupts)
		}
	}
	p.Blank()
	if len(interrupts) == 0 {
		p.add(plain, "They interrupt no running pod.")
	} else {
		p.add(bold, "What they interrupt:")
	}
	for _, text := range interrupts {
		p.field(yellow, "  - ", text)
	}
	p.Blank()
}
