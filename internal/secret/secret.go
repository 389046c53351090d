// Package secret reads a setting that may be given directly or in a file.
package secret

import (
	"fmt"
	"os"
	"strings"
)

// Read returns the secret of the named setting, without the line ending, and
// from a file also the spaces and byte order mark, that editors and shells add.
func Read(name, direct, file string) (string, error) {
	if file == "" {
		return strings.TrimRight(direct, "\r\n"), nil
	}
	if direct != "" {
		return "", fmt.Errorf("give %s or %s-file, not both", name, name)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s-file: %w", name, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	switch {
	case secret == "":
		return "", fmt.Errorf("%s-file: %s is empty", name, file)
	case strings.Contains(secret, "\x00"):
		return "", fmt.Errorf("%s-file: %s is binary or UTF-16; save it as UTF-8 text", name, file)
	}
	return secret, nil
}
