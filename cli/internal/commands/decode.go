package commands

import (
	"bytes"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// maxMessageBytes is the most that NATS can be set to carry.
const maxMessageBytes = 64 << 20

func newDecode() *cobra.Command {
	return &cobra.Command{
		Use:     "decode",
		Short:   "Print one event or job from standard input as JSON",
		Example: "  nats sub 'casement.events.>' --translate 'casement decode'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxMessageBytes))
			if err != nil {
				return err
			}
			message := decodeMessage(data)
			if message == nil {
				// The nats CLI ends a raw body with a line break.
				message = decodeMessage(bytes.TrimSuffix(data, []byte("\n")))
			}
			if message == nil {
				return errors.New("standard input is not the body of one Casement event or job")
			}
			return printJSONLine(cmd.OutOrStdout(), message)
		},
	}
}

// decodeMessage tells the two apart by a job's verb, whose field is of another wire type in an event.
func decodeMessage(data []byte) proto.Message {
	if job := new(casementv1.Job); proto.Unmarshal(data, job) == nil && job.GetVerb() != 0 && job.GetOperation() != "" {
		return job
	}
	if event := new(casementv1.Event); proto.Unmarshal(data, event) == nil && (event.GetTime() != nil || event.GetBody() != nil) {
		return event
	}
	return nil
}
