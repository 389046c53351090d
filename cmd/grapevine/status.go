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
	"net/url"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/node"
)

const (
	askTimeout   = 5 * time.Second
	maxHTTPReply = 16 << 20
)

type healthCommand struct{}

func (healthCommand) Run(ctx context.Context, config node.Config) error {
	// It sends no secret, and a node that keeps its old certificate after a bad renewal is healthy.
	_, err := ask(ctx, config, "/readyz", "", &tls.Config{InsecureSkipVerify: true})
	return err
}

type statusCommand struct{}

func (statusCommand) Run(ctx context.Context, config node.Config) error {
	password, err := secret.Read("requirepass", config.RequirePass, config.RequirePassFile)
	if err != nil {
		return err
	}
	var secure *tls.Config
	if config.TLSPort != 0 {
		if secure, err = pinnedTLS(config); err != nil {
			return err
		}
	}
	body, err := ask(ctx, config, "/status.json", password, secure)
	if err != nil {
		return err
	}
	var status struct {
		keysStatus
		Members []struct {
			Name, State, Path  string
			MeshAddr           string `json:"mesh_addr"`
			ClientAddr         string `json:"client_addr"`
			RoundTripUS        int64  `json:"rtt_us"`
			Lag, Subscriptions int64
		}
	}
	if err := json.Unmarshal(body, &status); err != nil {
		return fmt.Errorf("port %d is not a node's HTTP port: %w", config.HTTPPort, err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCLIENTS AT\tMESH AT\tSTATE\tPATH\tROUND TRIP\tLAG\tSUBSCRIPTIONS")
	for _, m := range status.Members {
		path, roundTrip := "-", "-"
		if m.Path != "" {
			path, roundTrip = m.Path, (time.Duration(m.RoundTripUS) * time.Microsecond).String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%d\n", m.Name, m.ClientAddr, m.MeshAddr, m.State, path, roundTrip, m.Lag, m.Subscriptions)
	}
	status.print(table)
	return table.Flush()
}

// keysStatus is the part of /status.json that is there with shared keys.
type keysStatus struct {
	Leader   string `json:"keys_leader"`
	Majority bool   `json:"keys_majority"`
	Term     uint64 `json:"keys_term"`
	Problem  string `json:"keys_problem"`
	Voters   []struct {
		Name, State string
		Lag         uint64
	}
}

func (k keysStatus) print(table io.Writer) {
	if len(k.Voters) == 0 {
		return
	}
	if k.Majority {
		fmt.Fprintf(table, "\nShared keys: %s leads in term %d.\n", k.Leader, k.Term)
	} else {
		fmt.Fprintln(table, "\nShared keys: NO MAJORITY. Commands on keys fail.")
	}
	if k.Problem != "" {
		fmt.Fprintln(table, "Problem:", k.Problem)
	}
	fmt.Fprintln(table, "VOTER\tSTATE\tLAG")
	for _, v := range k.Voters {
		lag := "-"
		if k.Leader != "" {
			lag = strconv.FormatUint(v.Lag, 10)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", v.Name, v.State, lag)
	}
}

func httpURL(config node.Config, address, path string) string {
	u := url.URL{Scheme: "http", Host: address, Path: path}
	if config.TLSPort != 0 {
		u.Scheme = "https"
	}
	return u.String()
}

// ask gets a path from the HTTP port of the node that runs with these settings.
func ask(ctx context.Context, config node.Config, path, password string, secure *tls.Config) ([]byte, error) {
	host := strings.Trim(config.Bind, "[]")
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, httpURL(config, net.JoinHostPort(host, strconv.Itoa(config.HTTPPort)), path), nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth("default", password)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure}
	response, err := (&http.Client{Transport: transport, Timeout: askTimeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("no node answers; check --bind, --http-port and the TLS settings: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxHTTPReply))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %.200q", request.URL, response.Status, bytes.TrimSpace(body))
	}
	return body, err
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
