package install

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mcpshim/mcpshim/install/hostconfig"
)

// Options says what to plan.
type Options struct {
	Files  []File
	Remove bool // uninstall
	Cron   bool
}

// Plan is what install or uninstall would do. Making one changes nothing.
type Plan struct {
	Files  []FilePlan // every file that could be read
	Errors []error    // one for each that could not, and for the crontab

	CopyFrom, CopyTo string // set if the binary must first be copied
	NotOnPath        bool   // project files will name an mcpshim that PATH lacks

	CronChanges bool
	CronOld     []string
	CronNew     string
}

// FilePlan is the part of a Plan for one file.
type FilePlan struct {
	File
	Servers []hostconfig.Server
	Changes []hostconfig.Change

	shim          string // empty to unwrap
	before, after string
}

// NewPlan reads the files. It fails only if there is no mcpshim to point them at.
func NewPlan(options Options) (*Plan, error) {
	var self binary
	if !options.Remove && (options.Cron || slices.ContainsFunc(options.Files, func(f File) bool { return !f.Project })) {
		var err error
		if self, err = findBinary(); err != nil {
			return nil, err
		}
	}
	plan := &Plan{}
	needsBinary := options.Cron && plan.addCron(self.path)
	for _, file := range options.Files {
		shim := self.path
		if file.Project && !options.Remove {
			shim = hostconfig.ShimName
		}
		part, err := planFile(file, shim)
		if err != nil {
			plan.Errors = append(plan.Errors, err)
			continue
		}
		plan.Files = append(plan.Files, part)
		if len(part.Servers) > 0 && !options.Remove {
			needsBinary = needsBinary || !file.Project
			plan.NotOnPath = plan.NotOnPath || file.Project && !isOnPath()
		}
	}
	if needsBinary && self.source != "" {
		plan.CopyFrom, plan.CopyTo = self.source, self.path
	}
	return plan, nil
}

// addCron plans a job for shim, or no job if that is empty, and reports success.
func (p *Plan) addCron(shim string) bool {
	table, err := readCrontab()
	if err == nil && shim != "" {
		p.CronNew, err = cronLine(shim, shimHome())
	}
	if err != nil {
		p.Errors = append(p.Errors, err)
		return false
	}
	edited, old := withCronLine(table, p.CronNew)
	p.CronChanges, p.CronOld = edited != table, old
	return true
}

func planFile(file File, shim string) (FilePlan, error) {
	config, text, err := file.load()
	if err != nil {
		return FilePlan{}, err
	}
	part := FilePlan{File: file, Servers: config.Servers, shim: shim, before: text}
	if shim == "" {
		part.after, part.Changes = config.Unwrap()
	} else {
		part.after, part.Changes = config.Wrap(shim)
	}
	return part, nil
}

// IsEmpty reports that there is nothing to do.
func (p *Plan) IsEmpty() bool {
	return p.CopyTo == "" && !p.CronChanges && !slices.ContainsFunc(p.Files, func(f FilePlan) bool { return len(f.Changes) > 0 })
}

// Apply carries out the plan, calling done for each file written. One file's
// failure does not stop the others.
func (p *Plan) Apply(done func(file FilePlan, backup string)) (failures []error) {
	if p.CopyTo != "" {
		if err := copyBinary(p.CopyFrom, p.CopyTo); err != nil {
			return []error{fmt.Errorf("cannot copy mcpshim to %s: %w", p.CopyTo, err)}
		}
	}
	for _, file := range p.Files {
		if len(file.Changes) == 0 {
			continue
		}
		if backup, err := file.write(); err != nil {
			failures = append(failures, err)
		} else {
			done(file, backup)
		}
	}
	if p.CronChanges {
		if err := setCronLine(p.CronNew); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// write plans again if a host has saved the file meanwhile, as Claude Code does
// all the time, and goes on as long as the changes are still the approved ones.
func (f FilePlan) write() (string, error) {
	const attempts = 5
	for range attempts {
		backup, err := backUp(realPath(f.Path), f.before)
		if err != nil {
			return "", f.named(err)
		}
		if err = replaceConfig(f.Path, f.before, f.after); err == nil {
			return backup, nil
		}
		os.Remove(backup)
		if !errors.Is(err, errChanged) {
			return "", f.named(err)
		}
		fresh, err := planFile(f.File, f.shim)
		if err != nil {
			return "", err
		}
		if !slices.EqualFunc(f.Changes, fresh.Changes, func(a, b hostconfig.Change) bool { return slices.Equal(a.After, b.After) }) {
			break
		}
		f = fresh
	}
	return "", f.named(errChanged)
}
