package sshd

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"
)

// Both shells are modelled only as far as one binary with plain arguments.
// Anything that a real shell would treat specially is refused, not guessed at.
const (
	cmdSpecial        = "&|<>^%()\r\n"
	powerShellSpecial = "&|<>;$`(){}@#,'\r\n"
)

func (c *connection) cmd(ctx context.Context, text string, process Process) int {
	if machine, ok := c.Machine.(RealCmd); ok {
		code, err := machine.RunCmd(ctx, text, process)
		if err != nil {
			return fail(process.Stderr, err.Error())
		}
		return code
	}
	words := splitWords(text)
	if len(words) == 0 || strings.ContainsAny(text, cmdSpecial) {
		return unmodelled(process.Stderr, text)
	}
	binary, found := c.findBinary(words[0])
	// cmd.exe reads a forward slash as the start of a switch.
	if !found || (strings.Contains(words[0], "/") && !strings.HasPrefix(text, `"`)) {
		return fail(process.Stderr, "'"+words[0]+"' is not recognized as an internal or external command,\r\noperable program or batch file.")
	}
	return c.start(ctx, binary, words[1:], process)
}

func (c *connection) powerShell(ctx context.Context, text string, process Process) int {
	words := splitWords(text)
	switch {
	case len(words) == 0 || strings.ContainsAny(text, powerShellSpecial):
		return unmodelled(process.Stderr, text)
	case strings.HasPrefix(text, `"`) && len(words) == 1:
		fmt.Fprint(process.Stdout, words[0], "\r\n")
		return 0
	case strings.HasPrefix(text, `"`):
		return fail(process.Stderr, "Unexpected token '"+words[1]+"' in expression or statement.")
	}
	binary, found := c.findBinary(words[0])
	// PowerShell does not look for a bare name in the current directory.
	if !found || !strings.ContainsAny(words[0], `\/`) {
		return fail(process.Stderr, "The term '"+words[0]+"' is not recognized as the name of a cmdlet, function, script file, or operable program.")
	}
	if c.start(ctx, binary, words[1:], process) != 0 {
		return 1
	}
	return 0
}

func (c *connection) findBinary(name string) (string, bool) {
	binary := resolve(c.account.Profile, name)
	if !strings.HasSuffix(strings.ToLower(binary), ".exe") {
		binary += ".exe"
	}
	info, err := c.Machine.Stat(binary)
	return binary, err == nil && !info.IsDir()
}

func (c *connection) start(ctx context.Context, binary string, args []string, process Process) int {
	process.Args = append([]string{binary}, args...)
	code, err := c.Machine.Run(ctx, process)
	if err != nil {
		return fail(process.Stderr, err.Error())
	}
	return code
}

func fail(stderr io.Writer, message string) int {
	fmt.Fprint(stderr, message, "\r\n")
	return 1
}

func unmodelled(stderr io.Writer, text string) int {
	return fail(stderr, fmt.Sprintf("lab sshd: %q needs more of a shell than the lab has", text))
}

// splitWords splits at spaces outside double quotes, and drops the quotes.
func splitWords(text string) []string {
	quoted := false
	words := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t')
	})
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `"`, "")
	}
	return words
}

// resolve makes an absolute Windows path of a Windows or SFTP path.
func resolve(dir, name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if !strings.HasPrefix(name, "/") {
		name = strings.ReplaceAll(dir, `\`, "/") + "/" + name
	}
	// The last drive named wins: pkg/sftp takes C:/x for a relative path and
	// has already put the start directory before it.
	drive, parts := "C:", strings.Split(name, "/")
	for i := len(parts) - 1; i >= 0; i-- {
		if len(parts[i]) == 2 && parts[i][1] == ':' {
			drive, parts = parts[i], parts[i+1:]
			break
		}
	}
	return drive + strings.ReplaceAll(path.Clean("/"+strings.Join(parts, "/")), "/", `\`)
}

func sftpPath(windowsPath string) string { return "/" + strings.ReplaceAll(windowsPath, `\`, "/") }
