package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"text/tabwriter"
	"time"
)

type healthCommand struct{}

func (healthCommand) Run(ctx context.Context, s setup) error {
	// It sends no secret, and a node that keeps its old certificate after a bad renewal is healthy.
	_, err := asker{config: s.Config, secure: &tls.Config{InsecureSkipVerify: true}}.get(ctx, "/readyz")
	if err != nil || s.sources["port"] != "--port" || s.given("http-port") || s.Port == 0 {
		return err
	}
	// Without a password a node does not say which it is, but the one that was meant must at least be listening.
	address, err := localAddress(s.Bind, s.Port)
	if err != nil {
		return err
	}
	conn, err := (&net.Dialer{Timeout: askTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("the node on HTTP port %d is not the one on --port %d; give its --http-port: %w", s.HTTPPort, s.Port, err)
	}
	return conn.Close()
}

type statusCommand struct {
	Login login `embed:""`
}

// member is a row of /status.json.
type member struct {
	Name, State, Path  string
	MeshAddr           string `json:"mesh_addr"`
	ClientAddr         string `json:"client_addr"`
	RoundTripUS        int64  `json:"rtt_us"`
	Lag, Subscriptions int64
}

func (c statusCommand) Run(ctx context.Context, s setup) error {
	var status struct {
		keysStatus
		Members []member
	}
	if err := c.Login.askJSON(ctx, s, "/status.json", &status); err != nil {
		return err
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
