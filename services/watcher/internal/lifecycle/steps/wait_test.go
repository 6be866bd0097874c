package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestWait(t *testing.T) {
	check(t, Wait, table{
		"accepted":                 {nil, "done"},
		"refused":                  {given(unaccepted, refused(reason.PreflightFailed)), "wait PreflightFailed"},
		"refused a minute ago":     {given(unaccepted, refused(reason.PreflightFailed), after(time.Minute)), "repeat"},
		"a duplicate a minute ago": {given(unaccepted, refused(reason.Duplicate), after(time.Minute)), "wait Duplicate"},
		"no longer refused":        {given(unaccepted), "repeat"},
		"the entry was edited":     {given(unaccepted, refused(reason.Duplicate), func(v *hostview.View) { v.Host.Generation++ }), "repeat"},
	})
}
