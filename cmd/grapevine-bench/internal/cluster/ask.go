package cluster

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// Ask sends one RESP command to the node with this number, counting from 0.
func (c *Cluster) Ask(ctx context.Context, node int, command ...string) (redcon.RESP, error) {
	return ask(ctx, c.nodes[node], command...)
}

// Info returns a number from a section of a node's INFO.
func (c *Cluster) Info(ctx context.Context, node int, section, field string) (int, error) {
	return info(ctx, c.nodes[node], section, field)
}

func info(ctx context.Context, node ports, section, field string) (int, error) {
	reply, err := ask(ctx, node, "INFO", section)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(reply.String(), wire.CRLF+field+":")
	text, _, _ := strings.Cut(rest, wire.CRLF)
	value, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("INFO %s has no %s: %.200q", section, field, reply.Data)
	}
	return value, nil
}

// ask sends one RESP command on a connection of its own.
func ask(ctx context.Context, node ports, command ...string) (redcon.RESP, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address(node.client))
	if err != nil {
		return redcon.RESP{}, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := socket.Write(wire.AppendCommand(nil, command...)); err != nil {
		return redcon.RESP{}, err
	}
	var received []byte
	for chunk := make([]byte, 64<<10); ; {
		n, err := socket.Read(chunk)
		if err != nil {
			return redcon.RESP{}, err
		}
		received = append(received, chunk[:n]...)
		if size, reply := redcon.ReadNextRESP(received); size > 0 {
			if reply.Type == redcon.Error {
				return reply, fmt.Errorf("%.100s: %s", strings.Join(command, " "), reply.Data)
			}
			return reply, nil
		}
	}
}
