package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/casement-project/casement/api/v1alpha1"
)

// maxFileBytes bounds the files that travel inside a plan, which must fit in one NATS message.
const maxFileBytes = 512 << 10

// HostFile is a pool's own file. Its content is kept apart, since ten revisions share one Secret.
type HostFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// URL is set for a download, and Source is where the host stages it.
	URL    string `json:"url,omitempty"`
	Source string `json:"source,omitempty"`
}

// FileSource is what a file takes from a Secret or a ConfigMap.
type FileSource struct {
	Content []byte
	// Salt is the UID of a Secret.
	Salt string
}

// FileSources is by the files' paths, as the pool spells them.
type FileSources map[string]FileSource

// FileContents is by SHA-256, in hex.
type FileContents map[string][]byte

func (c FileContents) size() (size int) {
	for _, content := range c {
		size += len(content)
	}
	return size
}

func sha256Of(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func contentOf(f v1alpha1.HostFile, source FileSource) []byte {
	if f.Content != nil {
		return []byte(*f.Content)
	}
	return source.Content
}

func (p *hostPart) addFile(given v1alpha1.HostFile, source FileSource) {
	f := HostFile{Path: cleanPath(given.Path), SHA256: strings.ToLower(given.SHA256), Secret: given.SecretKeyRef != nil, URL: given.URL}
	if f.URL == "" {
		content := contentOf(given, source)
		f.SHA256 = sha256Of(content)
		if p.contents == nil {
			p.contents = FileContents{}
		}
		p.contents[f.SHA256] = content
	}
	p.Files = append(p.Files, f)
	p.salt += source.Salt
}

// withDownloads gives each file that has a URL a component, from which the agent writes and repairs it.
func withDownloads(files []HostFile, components []Component, bin string) ([]HostFile, []Component) {
	files = slices.Clone(files)
	for i, f := range files {
		if f.URL == "" {
			continue
		}
		name := f.Path[strings.LastIndex(f.Path, `\`)+1:]
		folder := bin + `\file-` + digest([]string{f.SHA256, name})
		files[i].Source = folder + `\` + name
		if !slices.ContainsFunc(components, func(c Component) bool { return c.Folder == folder }) {
			components = append(components, Component{
				Name: f.Path, URL: f.URL, SHA256: f.SHA256, Files: []string{name}, Folder: folder, Plain: true,
			})
		}
	}
	return files, components
}

// contentDigests names what the revision keeps apart from itself.
func (r *Revision) contentDigests() (digests []string) {
	for _, f := range r.HostSettings.Files {
		if f.URL == "" {
			digests = append(digests, f.SHA256)
		}
	}
	for _, script := range r.Scripts {
		digests = append(digests, script.SHA256)
	}
	return digests
}

// LacksContents reports whether the revision cannot be sent to a host until WithContents has completed it.
func (r *Revision) LacksContents() bool { return r.Contents == nil && len(r.contentDigests()) > 0 }

// WithContents returns a copy that has its files' contents. It returns r itself if r lacks none, or if one is missing or damaged.
func (r *Revision) WithContents(available FileContents) *Revision {
	if !r.LacksContents() {
		return r
	}
	whole := *r
	whole.Contents = FileContents{}
	for _, sum := range r.contentDigests() {
		content, found := available[sum]
		if !found || sha256Of(content) != sum {
			return r
		}
		whole.Contents[sum] = content
	}
	return &whole
}

// Contents returns those of the files that a revision made from these inputs has.
func (in Inputs) Contents() FileContents { return in.contents }

// CheckFileSizes applies the limit to the files that are not downloads.
func CheckFileSizes(host v1alpha1.HostSettings, sources FileSources) error {
	var total, largest, index int
	for i, f := range host.Files {
		size := len(contentOf(f, sources[f.Path]))
		if total += size; size > largest {
			largest, index = size, i
		}
	}
	if total > maxFileBytes {
		return fmt.Errorf("spec.host.files hold %d bytes, and the limit is %d KiB for those that have no url; the largest is %s, with %d",
			total, maxFileBytes>>10, host.Files[index].Path, largest)
	}
	return nil
}

func validateHostFiles(host v1alpha1.HostSettings) error {
	var errs []error
	var earlier []string
	own := ownPaths(host.DataRoot)
	for i, f := range host.Files {
		field, path := fmt.Sprintf("spec.host.files[%d]", i), cleanPath(f.Path)
		err := checkPath(f.Path)
		if err == nil {
			err = errors.Join(checkNotOwn(path, own), checkApart(path, earlier))
			earlier = append(earlier, path)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", field, err))
		}
		// A file:// URL would hand the configurator's own keys to a host.
		if f.URL != "" && !strings.HasPrefix(f.URL, "https://") {
			errs = append(errs, fmt.Errorf("%s.url must start with https://", field))
		} else {
			errs = append(errs, validateURL(field+".url", f.URL))
		}
	}
	return errors.Join(errs...)
}

func (f HostFile) page(contents FileContents, heading string) page {
	content := string(contents[f.SHA256])
	binary := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
	switch {
	case f.Secret:
		return page{f.SHA256, heading + mask + "\n"}
	case f.URL != "":
		return newPage(heading + lines("url", f.URL) + lines("sha256", f.SHA256))
	case !utf8.ValidString(content) || strings.ContainsFunc(content, binary):
		return newPage(heading + lines("sha256", f.SHA256))
	}
	return newPage(fmt.Sprintf("%ssize %d\n%s", heading, len(content), content))
}
