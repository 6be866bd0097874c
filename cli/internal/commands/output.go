package commands

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/cli/internal/view"
)

// format is the value of -o. Empty is for people.
type format struct {
	name    string
	choices []string
}

func addFormat(cmd *cobra.Command, choices ...string) *format {
	f := &format{choices: choices}
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("choose one of %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}

func (f *format) forPeople() bool { return f.name == "" || f.name == "wide" }

// list is what kubectl prints for several objects.
type list[T any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      []T    `json:"items"`
}

func newList[T any](items []T) list[T] { return list[T]{"v1", "List", append([]T{}, items...)} }

// printObjects prints as kubectl does: an object that was asked for alone has no list around it.
func printObjects[T client.Object](out io.Writer, f *format, objects []T, alone bool) error {
	switch {
	case f.name == "name":
		for _, object := range objects {
			if _, err := fmt.Fprintln(out, object.GetName()); err != nil {
				return err
			}
		}
		return nil
	case alone && len(objects) == 1:
		return f.print(out, objects[0])
	}
	return f.print(out, newList(objects))
}

func (f *format) printMessage(out io.Writer, m proto.Message) error {
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return err
	}
	return f.print(out, json.RawMessage(data))
}

func (f *format) print(out io.Writer, value any) error {
	if f.name == "yaml" {
		data, err := yaml.Marshal(value)
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printJSONLine takes out the spaces that protojson varies on purpose.
func printJSONLine(out io.Writer, m proto.Message) error {
	data, err := protojson.Marshal(m)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(json.RawMessage(data))
}

// report prints a result for people or for scripts, and makes the exit code 1 if it is a failure.
func (f *format) report(cmd *cobra.Command, result proto.Message, failed bool, draw func(*view.Page)) (err error) {
	if f.forPeople() {
		page := view.NewPage(cmd.OutOrStdout())
		draw(page)
		err = page.Print()
	} else {
		err = f.printMessage(cmd.OutOrStdout(), result)
	}
	if err == nil && failed {
		return errReported
	}
	return err
}
