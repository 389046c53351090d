package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// WithPassword returns a Grapevine that asks for a password. It suits a single
// node only, since the cluster cannot ask it about its links.
func (p Program) WithPassword(password string) Program {
	p.linked = func(context.Context, ports, int) error { return nil }
	return p.With("--requirepass", password)
}

// Encrypted returns the program with TLS for its clients and between its nodes.
// It makes new keys in dir, which must outlast the program's clusters.
func (p Program) Encrypted(ctx context.Context, dir string) (Program, error) {
	if p.encrypt == nil {
		return p, fmt.Errorf("%s has no encrypted setup", p.System)
	}
	return p.encrypt(ctx, p, dir)
}

// WithClusterKey returns a Grapevine whose mesh is encrypted, with a new key in dir.
func (p Program) WithClusterKey(ctx context.Context, dir string) (Program, error) {
	key, err := exec.CommandContext(ctx, p.Path, "keygen").Output()
	if err != nil {
		return p, fmt.Errorf("%s keygen: %w", p.Path, err)
	}
	file := filepath.Join(dir, "cluster.key")
	return p.With("--cluster-key-file", file), os.WriteFile(file, key, 0o600)
}

// WithClientTLS returns a Grapevine or a Redis whose clients use TLS, with a
// new certificate in dir.
func (p Program) WithClientTLS(dir string) (_ Program, err error) {
	p.clientTLS, err = newCertificate(dir)
	p.hasTLSPort = true
	file := certificateFile(dir)
	return p.With("--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"), err
}

func encryptGrapevine(ctx context.Context, p Program, dir string) (Program, error) {
	p, err := p.WithClusterKey(ctx, dir)
	if err != nil {
		return p, err
	}
	return p.WithClientTLS(dir)
}

// encryptRedis names the cipher suite that Go chooses on a processor with AES
// instructions. OpenSSL would prefer AES-256.
func encryptRedis(_ context.Context, p Program, dir string) (Program, error) {
	p, err := p.WithClientTLS(dir)
	return p.With("--tls-cluster", "yes", "--tls-ca-cert-file", certificateFile(dir),
		"--tls-protocols", "TLSv1.3", "--tls-ciphersuites", "TLS_AES_128_GCM_SHA256"), err
}

// encryptNATS has clients start with the handshake, as those of the other
// systems do. The timeout leaves room for thousands that connect to busy servers.
func encryptNATS(_ context.Context, p Program, dir string) (_ Program, err error) {
	p.clientTLS, err = newCertificate(dir)
	common := fmt.Sprintf(`cert_file: %q, key_file: %[1]q, min_version: "1.3", timeout: 10`, certificateFile(dir))
	p.configuration = fmt.Sprintf("tls { %s, handshake_first: true }\ncluster { tls { %[1]s, ca_file: %q } }\n", common, certificateFile(dir))
	return p.With("--config", configurationFile), err
}
