package local

import (
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// PlanFiles returns the files of a plan's revision and of its live part, as they are to be on disk.
func PlanFiles(plan *casementv1.Plan) []*casementv1.File {
	files := slices.Concat(plan.GetFiles(), plan.GetLive().GetFiles())
	for _, addition := range plan.GetLive().GetAdditions() {
		for i, file := range files {
			if winpath.Equal(file.GetPath(), addition.GetPath()) {
				content := slices.Concat(file.GetContent(), addition.GetContent())
				files[i] = &casementv1.File{Path: file.GetPath(), Content: content, Secret: file.GetSecret() || addition.GetSecret()}
			}
		}
	}
	return files
}

// ComponentDirs returns the directories that hold a plan's binaries.
func ComponentDirs(plan *casementv1.Plan) []string {
	var dirs []string
	for _, component := range plan.GetComponents() {
		dirs = append(dirs, component.GetFolder())
	}
	return dirs
}

// FindService returns nil if the plan has no such service.
func FindService(plan *casementv1.Plan, name string) *casementv1.Service {
	for _, service := range plan.GetServices() {
		if strings.EqualFold(service.GetName(), name) {
			return service
		}
	}
	return nil
}

// RuntimePipe is where the plan's container runtime answers, or "".
func RuntimePipe(plan *casementv1.Plan) string {
	for _, service := range plan.GetServices() {
		if pipe := service.GetCriPipe(); pipe != "" {
			return pipe
		}
	}
	return ""
}

// FindComponent returns nil if no component has that directory.
func FindComponent(components []*state.Component, dir string) *state.Component {
	for _, component := range components {
		if winpath.Equal(component.Folder, dir) {
			return component
		}
	}
	return nil
}

// HasPath compares paths as Windows does.
func HasPath(paths []string, path string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return winpath.Equal(p, path) })
}

// HasName ignores case, as Windows does.
func HasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// Without returns a copy, so that the caller may be ranging over list.
func Without(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return s == item })
}
