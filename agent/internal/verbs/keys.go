package verbs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/winpath"
)

const (
	administratorsKeys = `C:\ProgramData\ssh\administrators_authorized_keys`
	byteOrderMark      = "\uFEFF"
)

// authorizedKey is one parsed line. Its blob is empty if the line holds no key.
type authorizedKey struct{ options, key, blob string }

func parseKey(line string) authorizedKey {
	// The parser would pass over a bad line and read the next.
	if strings.ContainsAny(strings.TrimRight(line, "\r\n"), "\r\n") {
		return authorizedKey{}
	}
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return authorizedKey{}
	}
	parsed := authorizedKey{blob: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))}
	parsed.key = strings.TrimSpace(parsed.blob + " " + comment)
	if len(options) > 0 {
		parsed.options = strings.Join(options, ",") + " "
	}
	return parsed
}

// keys adds and removes SSH keys, in whichever of the user's two files the old key is.
func (c *call) keys(context.Context) error {
	change := c.request.GetKeys()
	var given [3]authorizedKey
	for i, line := range []string{change.GetAdd(), change.GetRemove(), cmp.Or(change.GetBeside(), change.GetRemove())} {
		if given[i] = parseKey(line); line != "" && (given[i].blob == "" || given[i].options != "") {
			return errors.New("a key of the request is not one public key in authorized_keys form")
		}
	}
	add, remove, beside := given[0], given[1], given[2]
	if add.blob == remove.blob {
		return errors.New("the request names no key, or adds and removes the same one")
	}
	paths := []string{administratorsKeys, winpath.Join(winpath.Dir(c.inbox), `.ssh\authorized_keys`)}
	edits, added := map[string]string{}, false
	for _, path := range paths {
		data, err := c.Disk.Read(path, local.MaxCredentialFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		edited, holdsNew := editKeys(string(data), add, remove, beside)
		added = added || holdsNew
		if edited != string(data) {
			edits[path] = edited
		}
	}
	if add.blob != "" && !added {
		return fmt.Errorf("the key in use is in neither %s nor %s, so sshd must read another file", paths[0], paths[1])
	}
	for path, content := range edits {
		if err := c.rewrite(path, content); err != nil {
			return err
		}
	}
	return nil
}

// editKeys keeps every other line as it is, byte for byte.
func editKeys(content string, add, remove, beside authorizedKey) (edited string, holdsNew bool) {
	body, hasMark := strings.CutPrefix(content, byteOrderMark)
	lines := slices.Collect(strings.Lines(body))
	holds := func(key authorizedKey) func(string) bool {
		return func(line string) bool { return key.blob != "" && parseKey(line).blob == key.blob }
	}
	anchor := slices.IndexFunc(lines, holds(beside))
	if beside.blob == "" {
		anchor = slices.IndexFunc(lines, func(line string) bool { return parseKey(line).blob != "" })
	}
	if add.blob != "" && anchor >= 0 && !slices.ContainsFunc(lines, holds(add)) {
		newline, options := "\n", ""
		if strings.Contains(body, "\r\n") {
			newline = "\r\n"
		}
		if beside.blob != "" {
			options = parseKey(lines[anchor]).options
		}
		if !strings.HasSuffix(body, "\n") {
			lines[len(lines)-1] += newline
		}
		lines = append(lines, options+add.key+newline)
	}
	lines = slices.DeleteFunc(lines, holds(remove))
	if edited = strings.Join(lines, ""); hasMark {
		edited = byteOrderMark + edited
	}
	return edited, slices.ContainsFunc(lines, holds(add))
}

// rewrite replaces somebody else's file, and keeps its owner and access list: sshd checks both.
func (c *call) rewrite(path, content string) error {
	security, err := c.Files.Security(path)
	if err != nil {
		return err
	}
	return c.Disk.Fill(path, func(file io.Writer) error {
		if _, err := io.WriteString(file, content); err != nil {
			return err
		}
		return c.Files.SetSecurity(disk.Temporary(path), security)
	})
}
