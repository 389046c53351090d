package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/bindlist"
	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/node"
)

const (
	askTimeout   = 5 * time.Second
	maxHTTPReply = 16 << 20
)

// login is the flags of a command that asks a running node. Such a command embeds it.
type login struct {
	Username     string `env:"GRAPEVINE_USERNAME" placeholder:"NAME" help:"Ask as this user, not as default. As for redis-cli, --user NAME does too."`
	Password     string `env:"GRAPEVINE_PASSWORD" placeholder:"PASSWORD" help:"That user's password. By default requirepass."`
	PasswordFile string `env:"GRAPEVINE_PASSWORD_FILE" placeholder:"FILE" help:"File that holds that password."`
}

// askJSON decodes a path, which may have a query, of the node that runs with this set-up.
func (l login) askJSON(ctx context.Context, s setup, path string, into any) (err error) {
	a := asker{config: s.Config, user: cmp.Or(strings.TrimSpace(l.Username), s.userToAskAs(), "default")}
	if a.password, err = secret.Read("password", l.Password, l.PasswordFile); err == nil && a.password == "" {
		a.password, err = secret.Read("requirepass", s.RequirePass, s.RequirePassFile)
	}
	if err == nil && s.TLSPort != 0 {
		a.secure, err = pinnedTLS(s.Config)
	}
	if err == nil && s.given("port") && !s.given("http-port") && s.Port != 0 {
		err = a.checkClientPort(ctx)
	}
	if err != nil {
		return err
	}
	return a.getJSON(ctx, path, into)
}

// asker sends requests to the HTTP port of the node that has these settings.
type asker struct {
	config         node.Config
	user, password string
	secure         *tls.Config
}

// checkClientPort keeps the node on the default HTTP port from being taken for
// the one that was named by its client port.
func (a asker) checkClientPort(ctx context.Context) error {
	var status struct{ Members []member }
	if err := a.getJSON(ctx, "/status.json", &status); err != nil {
		return fmt.Errorf("%w; a node is found by its --http-port, not its --port", err)
	}
	for _, m := range status.Members {
		if addr, err := netip.ParseAddrPort(m.ClientAddr); err == nil && m.State == "self" && int(addr.Port()) != a.config.Port {
			return fmt.Errorf("the node on HTTP port %d serves clients on port %d, not %d; give the --http-port of the node that you mean",
				a.config.HTTPPort, addr.Port(), a.config.Port)
		}
	}
	return nil
}

func (a asker) getJSON(ctx context.Context, path string, into any) error {
	body, err := a.get(ctx, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("port %d is not a node's HTTP port: %w", a.config.HTTPPort, err)
	}
	return nil
}

func (a asker) get(ctx context.Context, path string) ([]byte, error) {
	address, err := localAddress(a.config.Bind, a.config.HTTPPort)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, httpURL(a.config, address, path), nil)
	if err != nil {
		return nil, err
	}
	if a.user != "" {
		request.SetBasicAuth(a.user, a.password)
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: a.secure}
	response, err := (&http.Client{Transport: transport, Timeout: askTimeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("no node answers; check --bind, --http-port and the TLS settings: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxHTTPReply))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %.200q", request.URL, response.Status, bytes.TrimSpace(body))
		if response.StatusCode == http.StatusUnauthorized {
			err = fmt.Errorf("%w; give --requirepass, or --username and --password", err)
		}
	}
	return body, err
}

// localAddress returns where a node with this bind setting has a port: on the
// first address that it cannot have skipped.
func localAddress(bind string, port int) (string, error) {
	listed, err := bindlist.Resolve(bind)
	if err != nil {
		return "", fmt.Errorf("bind: %w", err)
	}
	a := listed[max(0, slices.IndexFunc(listed, func(a bindlist.Address) bool { return !a.Optional }))]
	switch {
	case !a.IP.IsUnspecified():
	case a.Family == "6":
		a.IP = netip.IPv6Loopback()
	default:
		a.IP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return net.JoinHostPort(a.IP.String(), strconv.Itoa(port)), nil
}

func httpURL(config node.Config, address, path string) string {
	path, query, _ := strings.Cut(path, "?")
	u := url.URL{Scheme: "http", Host: address, Path: path, RawQuery: query}
	if config.TLSPort != 0 {
		u.Scheme = "https"
	}
	return u.String()
}

// pinnedTLS trusts exactly the certificate in the node's own files, whose names
// rarely include loopback. It presents that certificate too if the node asks for one.
func pinnedTLS(config node.Config) (*tls.Config, error) {
	const byteOrderMark = "\ufeff" // which the node skips too
	certificate, certErr := os.ReadFile(config.TLSCertFile)
	key, keyErr := os.ReadFile(config.TLSKeyFile)
	own, err := tls.X509KeyPair(bytes.TrimPrefix(certificate, []byte(byteOrderMark)), bytes.TrimPrefix(key, []byte(byteOrderMark)))
	err = cmp.Or(certErr, keyErr, err)
	if err != nil {
		return nil, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	pinned := &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !state.PeerCertificates[0].Equal(own.Leaf) {
			return errors.New("the server's certificate is not the one in tls-cert-file")
		}
		return nil
	}}
	pinned.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil }
	return pinned, nil
}
