package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/casement-project/casement/agent/internal/disk"
)

// ImagesPath holds Images. It is apart from the state, since a pull takes too long to hold the host lock for.
const ImagesPath = Home + `\images.json`

// Images is the record of a pool's images. The resident agent alone writes it, until a removal has stopped that.
type Images struct {
	ByName map[string]*Image `json:"images"`
	// Pulling is the image under way.
	Pulling         string `json:"pulling,omitempty"`
	DownloadedBytes uint64 `json:"downloadedBytes,omitempty"`

	saved []byte
}

// Image is one that the agent has pulled or pinned, or was about to.
type Image struct {
	// ID is the one that the agent pins, and Present is true once the runtime shows that.
	ID      string `json:"id,omitempty"`
	Present bool   `json:"present,omitempty"`
	// Private means that it has had a login, so it must not outlast that.
	Private bool `json:"private,omitempty"`
	// Reason and Message are of the last attempt, which was for the live part FailedIn.
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	FailedIn string `json:"failedIn,omitempty"`
}

// LoadImages takes a damaged record for an empty one. The next pass enters the plan's images again.
func LoadImages(d disk.Disk) (*Images, error) {
	data, err := d.Read(ImagesPath, maxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	record := &Images{saved: data}
	if json.Unmarshal(data, record) != nil || record.ByName == nil {
		record = &Images{ByName: map[string]*Image{}, saved: data}
	}
	for name, image := range record.ByName {
		if image == nil {
			delete(record.ByName, name)
		}
	}
	return record, nil
}

// Save writes the record if it has changed, and deletes one that is empty.
func (i *Images) Save(d disk.Disk) (err error) {
	var data []byte
	if len(i.ByName) > 0 {
		if data, err = json.Marshal(i); err != nil {
			return err
		}
	}
	switch {
	case bytes.Equal(data, i.saved):
	case data == nil:
		err = d.RemoveWritten(ImagesPath)
	default:
		err = d.Write(ImagesPath, data)
	}
	if err == nil {
		i.saved = data
	}
	return err
}
