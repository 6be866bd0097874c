package agent_test

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/hostfile"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestALogThatDoesNotFitIsCutBetweenLinesAndSaysSo(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		for _, width := range []int{100, 128} { // Lines of 128 bytes fill the limit exactly.
			line := "I" + strings.Repeat("x", width-2) + "\n"
			fit := hostfile.MaxLog / width
			r.write(kubeletLog+".1", strings.Repeat(line, 5000))
			r.write(kubeletLog, strings.Repeat(line, 10))
			for lines, truncated := range map[int]bool{fit: false, fit + 1: true, 5000: true} {
				result := r.ok("logs", &pb.AgentRequest{Log: &pb.LogQuery{Service: "kubelet", Lines: uint32(lines)}})
				if string(result.GetLog()) != strings.Repeat(line, fit) || result.GetLogTruncated() != truncated {
					r.Errorf("%d lines of %d bytes gave %d bytes, truncated: %t", lines, width, len(result.GetLog()), result.GetLogTruncated())
				}
			}
		}
	})
}
