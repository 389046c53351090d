package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/secret"
)

type keygenCommand struct {
	File string `placeholder:"FILE" help:"Write the key to this file, for --cluster-key-file, unless it exists. The key is not printed."`
}

func (k keygenCommand) Run() error {
	if k.File == "" {
		_, err := fmt.Println(gossip.GenerateKey())
		return err
	}
	file, err := os.OpenFile(k.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		// Nodes may be running with this key, so even a bad file is only reported.
		if _, err := secret.Read("cluster-key", "", k.File); err != nil {
			return err
		}
		_, err = fmt.Println("kept the key in", k.File)
		return err
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, gossip.GenerateKey())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(k.File)) // or the next run would keep half a key
	}
	_, err = fmt.Println("wrote a new key to", k.File)
	return err
}
