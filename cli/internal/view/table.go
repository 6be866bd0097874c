package view

import (
	"cmp"
	"slices"
	"strings"
)

const gap = "  "

// Style is how a list was asked for.
type Style struct {
	// Wide adds columns, and never leaves one out.
	Wide bool
	// Bare leaves out all but the rows.
	Bare bool
}

// table never cuts a cell. On a narrow terminal it leaves out its spare columns, in turn.
type table struct {
	header []string
	spare  []string
	rows   [][]string
	colors []color
}

func (t *table) row(c color, cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(oneLine(cell), "-") // So that awk counts the same in every row.
	}
	t.rows, t.colors = append(t.rows, cells), append(t.colors, c)
}

func (p *Page) table(t *table, style Style) {
	widths, total := make([]int, len(t.header)), -len(gap)
	for i, title := range t.header {
		widths[i] = width(title)
		for _, row := range t.rows {
			widths[i] = max(widths[i], width(row[i]))
		}
		total += widths[i] + len(gap)
	}
	for _, title := range t.spare {
		if i := slices.Index(t.header, title); p.Width > 0 && total > p.Width && !style.Wide {
			total, widths[i] = total-widths[i]-len(gap), 0
		}
	}
	join := func(cells []string) string {
		var row strings.Builder
		for i, cell := range cells {
			if widths[i] > 0 {
				row.WriteString(pad(cell, widths[i]) + gap)
			}
		}
		return row.String()
	}
	if !style.Bare {
		p.add(plain, join(t.header))
	}
	for i, row := range t.rows {
		p.add(t.colors[i], join(row))
	}
}
