package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/k8s"
)

// format is the value of --output. Empty is for people.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "json|yaml" }

func (f *format) Set(value string) error {
	if *f = format(strings.ToLower(value)); *f != "json" && *f != "yaml" {
		return errors.New("must be json or yaml")
	}
	return nil
}

func (a *app) formatted(command *cobra.Command) *cobra.Command {
	command.Flags().VarP(&a.format, "output", "o", "Print data in place of text")
	return command
}

// printData prints in the format that was asked for.
func printData[T any](a *app, value T) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if encoded = append(encoded, '\n'); err == nil && a.format == "yaml" {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err == nil {
		_, err = a.Out.Write(encoded)
	}
	return err
}

// typed fills in apiVersion and kind, which decoding drops, so that the output can be applied.
func typed[T runtime.Object](object T) T {
	if kinds, _, err := k8s.Scheme.ObjectKinds(object); err == nil {
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	if accessor, ok := runtime.Object(object).(metav1.Object); ok {
		accessor.SetManagedFields(nil)
	}
	return object
}

// table prints rows in columns, as kubectl does.
func table(out io.Writer, rows [][]string) error {
	writer := printers.GetNewTabWriter(out)
	for _, row := range rows {
		fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	return writer.Flush()
}

func oneLine(text string) string {
	return printers.EscapeTerminal(strings.Join(strings.Fields(text), " "))
}

func age(since metav1.Time) string { return duration.HumanDuration(time.Since(since.Time)) }
