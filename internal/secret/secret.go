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

// ReadPassword is Read for a secret whose file must have one line.
func ReadPassword(name, direct, file string) (string, error) {
	password, err := Read(name, direct, file)
	if file != "" && strings.ContainsAny(password, "\r\n") {
		return "", fmt.Errorf("%s-file: %s has several lines; it must hold the password alone", name, file)
	}
	return password, err
}

// OtherForm returns the name of the setting NAME-file for NAME, and the reverse.
func OtherForm(name string) string {
	if direct, isFile := strings.CutSuffix(name, "-file"); isFile {
		return direct
	}
	return name + "-file"
}
