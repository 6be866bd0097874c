package plan

import (
	_ "crypto/sha256" // Package reference knows a digest only if its hash is linked in.
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Images are those that a pool's hosts pull ahead of their pods.
type Images struct {
	List    []Image       `json:"list,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Image is the live part's form of casementv1.Image.
type Image struct {
	Name   string `json:"name"`
	Login  string `json:"login,omitempty"`
	Server string `json:"server,omitempty"`
}

// resolveImages spells each name as containerd does, and finds its login as the kubelet would.
func resolveImages(spec v1alpha1.PoolSpec, logins keyring) (Images, error) {
	var images Images
	var errs []error
	for i, given := range spec.Images {
		ref, err := reference.ParseDockerRef(strings.TrimSpace(given))
		if err != nil {
			errs = append(errs, fmt.Errorf("spec.images[%d] is not a name such as registry.example.com/app:1.0: %w", i, err))
		} else if image := imageOf(ref, logins); !slices.Contains(images.List, image) {
			images.List, images.Timeout = append(images.List, image), spec.ImageTimeout()
		}
	}
	return images, errors.Join(errs...)
}

func imageOf(ref reference.Named, logins keyring) Image {
	server := url.URL{Scheme: "https", Host: reference.Domain(ref)}
	if server.Host == dockerHub {
		server.Host = dockerHubServer
	}
	place := locationOf(&server)
	place.path = "/" + reference.Path(ref)
	found, _ := logins.find(place, func(e keyringEntry) bool { return e.serves(place) })
	if len(found) == 0 {
		return Image{Name: ref.String()}
	}
	return Image{Name: ref.String(), Login: found[0], Server: server.String()}
}

// firstPrivate names the first image that has a login, if any has.
func (i Images) firstPrivate() string {
	for _, image := range i.List {
		if image.Login != "" {
			return image.Name
		}
	}
	return ""
}

// render keeps private images from a revision whose kubelet would let any pod run them. A host may be on one
// for long, since the live part does not wait for a rollout.
func (i Images) render(r *Revision) *casementv1.Images {
	if len(i.List) == 0 {
		return nil
	}
	config := r.kubeletConfig()
	images := &casementv1.Images{TimeoutSeconds: uint32(min(math.Ceil(i.Timeout.Seconds()), math.MaxUint32))}
	for _, image := range i.List {
		if image.Login == "" || verifiesLogins(config, r.KubeletVersion) {
			images.List = append(images.List, &casementv1.Image{Name: image.Name, Login: image.Login, Server: image.Server})
		}
	}
	for _, signal := range []string{"imagefs.available", "nodefs.available"} {
		addThreshold(images, config.EvictionHard[signal])
		addThreshold(images, config.EvictionSoft[signal])
	}
	return images
}

// addThreshold takes an eviction threshold. To the kubelet 100% means none.
func addThreshold(images *casementv1.Images, threshold string) {
	if number, isPercent := strings.CutSuffix(threshold, "%"); isPercent {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent < 100 {
			images.EvictionPercent = max(images.GetEvictionPercent(), percent)
		}
	} else if quantity, err := resource.ParseQuantity(threshold); err == nil {
		images.EvictionBytes = max(images.GetEvictionBytes(), uint64(max(quantity.Value(), 0)))
	}
}

func (i Images) size() (size int) {
	for _, image := range i.List {
		size += len(image.Name) + len(image.Login) + len(image.Server)
	}
	return size
}

func (i Images) addPage(pages map[string]page) {
	if len(i.List) == 0 {
		return
	}
	var p page
	for _, image := range i.List {
		p.actual += image.Name + " " + image.Login + "\n"
		if image.Login == "" {
			p.shown += lines("pull", image.Name)
		} else {
			p.shown += lines("pull", image.Name+" with the login "+mask)
		}
	}
	p.shown += lines("timeout", i.Timeout.String())
	pages["images"] = p
}
