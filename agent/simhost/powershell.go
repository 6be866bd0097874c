package simhost

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The statements that the stand-in for PowerShell knows, one to a line.
var (
	writeOutput = regexp.MustCompile(`^Write-Output "(.*)"$`)
	getContent  = regexp.MustCompile(`^Get-Content (\S+)$`)
	addContent  = regexp.MustCompile(`^Add-Content (\S+) "(.*)"$`)
	startSleep  = regexp.MustCompile(`^Start-Sleep -Seconds (\d+)$`)
	awaitPath   = regexp.MustCompile(`^while \(-not \(Test-Path (\S+)\)\) \{ Start-Sleep -Milliseconds (\d+) \}$`)
	exitWith    = regexp.MustCompile(`^exit (\d+)$`)

	envReference = regexp.MustCompile(`\$env:\w+`)
)

// powerShell stands in for powershell.exe -File. A statement that it does not know, or that fails, ends it with code 1.
func powerShell(ctx context.Context, p *Process) int {
	script, err := os.ReadFile(p.Machine.LocalPath(p.Args[slices.Index(p.Args, "-File")+1]))
	for line := range strings.Lines(strings.TrimPrefix(string(script), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if words := exitWith.FindStringSubmatch(line); words != nil {
			return number(words[1])
		}
		if err = p.statement(ctx, line); err != nil {
			break
		}
	}
	if err == nil {
		return 0
	}
	if ctx.Err() == nil {
		fmt.Fprintf(p.Output, "%v\r\n", err)
	}
	return 1
}

func (p *Process) statement(ctx context.Context, line string) (err error) {
	var words []string
	is := func(form *regexp.Regexp) bool {
		words = form.FindStringSubmatch(line)
		return words != nil
	}
	switch {
	case ctx.Err() != nil || line == "" || strings.HasPrefix(line, "#"):
		return ctx.Err()
	case is(writeOutput):
		_, err = fmt.Fprint(p.Output, p.expand(words[1])+"\r\n")
	case is(getContent):
		var content []byte
		content, err = os.ReadFile(p.Machine.LocalPath(words[1]))
		fmt.Fprintf(p.Output, "%s\r\n", content)
	case is(addContent):
		return p.addLine(words[1], p.expand(words[2]))
	case is(startSleep):
		return sleep(ctx, time.Duration(number(words[1]))*time.Second)
	case is(awaitPath):
		return p.await(ctx, words[1], time.Duration(number(words[2]))*time.Millisecond)
	default:
		return fmt.Errorf("the simulated PowerShell does not know %q", line)
	}
	return err
}

func (p *Process) addLine(path, line string) error {
	file, err := p.Host.Files.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write([]byte(line + "\r\n")); err != nil {
		return err
	}
	return file.Sync()
}

func (p *Process) await(ctx context.Context, path string, pause time.Duration) error {
	for {
		if _, err := p.Host.Files.Stat(path); err == nil {
			return nil
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (p *Process) expand(text string) string {
	return envReference.ReplaceAllStringFunc(text, func(reference string) string {
		for _, entry := range p.Env {
			if name, value, _ := strings.Cut(entry, "="); strings.EqualFold("$env:"+name, reference) {
				return value
			}
		}
		return ""
	})
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
