// Package view lays out what the CLI prints. It makes every word from a host or a user harmless to a terminal.
package view

import (
	"cmp"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/casement-project/casement/internal/text"
)

// Page collects lines. In a pipe it has no size, and nothing is wrapped, left out or coloured.
type Page struct {
	Width, Height int
	Now           time.Time

	out            io.Writer
	color, unicode bool
	lines          []line
}

type line struct {
	text  string
	color color
}

// color is an SGR parameter.
type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

// NewPage returns an empty page that suits out.
func NewPage(out io.Writer) *Page {
	p := &Page{out: out, Now: time.Now()}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil {
			p.Width, p.Height, p.color = cmp.Or(width, 80), cmp.Or(height, 24), os.Getenv("NO_COLOR") == ""
		}
	}
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	p.unicode = strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
	return p
}

// Print writes the page out.
func (p *Page) Print() error {
	_, err := io.WriteString(p.out, p.String())
	return err
}

func (p *Page) String() string {
	var all strings.Builder
	for _, l := range p.lines {
		if p.color && l.color != plain {
			l.text = "\x1b[" + string(l.color) + "m" + l.text + "\x1b[0m"
		}
		all.WriteString(l.text + "\n")
	}
	return all.String()
}

// Blank ends a section, if there is one.
func (p *Page) Blank() {
	if len(p.lines) > 0 {
		p.add(plain, "")
	}
}

// add is the only way onto the page.
func (p *Page) add(c color, s string) {
	p.lines = append(p.lines, line{strings.TrimRight(strings.ReplaceAll(text.Block(s), "\n", " "), " "), c})
}

// Field adds a label and a value that wraps under itself. It leaves out an empty value.
func (p *Page) Field(label, value string) { p.field(plain, label, value) }

// word keeps a `command` whole, so that it can be copied.
var word = regexp.MustCompile("(?:`[^`]*`|\\S)+")

func (p *Page) field(c color, label, value string) {
	words := word.FindAllString(oneLine(value), -1)
	for len(words) > 0 {
		row := label + words[0]
		for words = words[1:]; len(words) > 0 && (p.Width == 0 || width(row)+1+width(words[0]) <= p.Width); words = words[1:] {
			row += " " + words[0]
		}
		p.add(c, row)
		label = strings.Repeat(" ", width(label))
	}
}

func oneLine(s string) string { return text.Line(s, math.MaxInt) }

func width(s string) int { return utf8.RuneCountInString(s) }

func pad(s string, to int) string { return s + strings.Repeat(" ", max(to-width(s), 0)) }

// clip cuts a line to the terminal's width.
func (p *Page) clip(s string) string {
	if runes := []rune(s); p.Width > 3 && len(runes) > p.Width {
		return string(runes[:p.Width-3]) + "..."
	}
	return s
}

// bar is size cells, of which those from..to are filled.
func (p *Page) bar(from, to, size int) string {
	full, empty := "#", "."
	if p.unicode {
		full, empty = "█", "·"
	}
	from = min(max(from, 0), size)
	to = min(max(to, from), size)
	return strings.Repeat(empty, from) + strings.Repeat(full, to-from) + strings.Repeat(empty, size-to)
}

// age is empty for no time.
func (p *Page) age(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	return duration.HumanDuration(max(p.Now.Sub(t.Time), 0))
}
