package e2e

import (
	"context"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpshim/mcpshim/test/kit"
)

const sdkServerFlag = "-sdk-server"

// serveSDK makes the test binary a go-sdk server.
func serveSDK() {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.AddResource(&mcp.Resource{URI: "sdk://a", Name: "a"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "touch"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, int, error) {
		return nil, os.Getpid(), server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "sdk://a"})
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// The go-sdk keeps one subscription per connection and URI, so one client's end
// would be everyone's if the keeper did not count them.
func TestTwoSDKClientsSubscribeToOneSDKServer(t *testing.T) {
	w := world(t)
	self, err := os.Executable()
	kit.Must(t, err)
	connect := func() (*mcp.ClientSession, *atomic.Int64) {
		var updates atomic.Int64
		client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{
			ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { updates.Add(1) },
		})
		command := exec.Command(w.Binary, "--", self, sdkServerFlag)
		command.Env, command.Dir = w.Env(), w.Project
		session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
		kit.Must(t, err)
		t.Cleanup(func() { session.Close() })
		kit.Equal(t, "the protocol", session.InitializeResult().ProtocolVersion, "2026-07-28")
		kit.Must(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "sdk://a"}))
		return session, &updates
	}
	touchUntil := func(session *mcp.ClientSession, updates *atomic.Int64) {
		before := updates.Load()
		kit.Eventually(t, "an update arrives", func() bool {
			_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "touch"})
			kit.Must(t, err)
			return updates.Load() > before+2
		})
	}
	a, updatesOfA := connect()
	b, updatesOfB := connect()
	touchUntil(b, updatesOfA)
	touchUntil(a, updatesOfB)
	kit.Equal(t, "keepers", len(w.Role("__keeper")), 1)
	kit.Must(t, b.Close())
	touchUntil(a, updatesOfA)
}
