package plan

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/hostfile"
)

func TestTheLargestFileCanBecomeLive(t *testing.T) {
	file := inlineFile(`C:\a`, strings.Repeat("x", maxFileBytes))
	running := planHost(t, v1alpha1.HostSettings{Files: []v1alpha1.HostFile{file}}, nil).Revision
	file.Live = true
	live := planHost(t, v1alpha1.HostSettings{Files: []v1alpha1.HostFile{file}}, nil).Live
	if size := proto.Size(Render(running, live, Host{})); size > hostfile.MaxRequest {
		t.Errorf("the plan takes %d bytes", size)
	}
	if got := Render(running, nil, Host{}).GetHostSettings().GetFiles()[0].GetContent(); len(got) != maxFileBytes {
		t.Errorf("the revision's own file has %d bytes", len(got))
	}
}
