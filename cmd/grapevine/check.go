package main

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/writable"
)

type checkCommand struct{}

func (checkCommand) Run(s setup) error {
	if err := s.Check(); err != nil {
		return s.locate(err)
	}
	if s.LogFile != "" {
		if err := writable.File(s.LogFile); err != nil {
			return s.locate(fmt.Errorf("logfile: %w", err))
		}
	}
	if s.PIDFile != "" {
		if err := writable.File(s.PIDFile); err != nil {
			s.notes = append(s.notes, "the node would run without its pidfile: "+err.Error())
		}
	}
	if where := s.passwordLosesTo(); where != "" {
		s.notes = append(s.notes, "requirepass has no effect, since "+where+" defines the user default, whose own rules win")
	}
	if len(s.file.Ignored) > 0 {
		fmt.Println("Ignored:", strings.Join(s.file.Ignored, ", "))
	}
	for _, note := range s.notes {
		fmt.Println("Note:", note)
	}
	_, err := fmt.Println("The set-up is valid.")
	return err
}
