//go:build real && linux

package real

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// callAsTask goes out as tools/call. The go-sdk has no tasks, and lets no custom method take that name.
const callAsTask = "test/callAsTask"

type taskParams struct {
	mcp.ParamsBase
	Name      string `json:"name,omitempty"`
	Arguments object `json:"arguments,omitempty"`
	Task      object `json:"task,omitempty"`
	TaskID    string `json:"taskId,omitempty"`
}

type taskResult struct {
	mcp.ResultBase
	Status string `json:"status"`
	Task   struct {
		ID string `json:"taskId"`
	} `json:"task"`
}

// A tap records what a client reads, before the SDK drops the fields it does not know.
type tap struct {
	mcp.Connection
	transport mcp.Transport

	mu      sync.Mutex
	methods map[jsonrpc.ID]string
	replies []string // "METHOD RESULT", for the client's requests
	events  []string // "METHOD PARAMS", for the server's requests and notifications
}

func (w *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	w.Connection, err = w.transport.Connect(ctx)
	return w, err
}

func (w *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok {
		if request.Method == callAsTask {
			request.Method = "tools/call"
		}
		w.mu.Lock()
		w.methods[request.ID] = request.Method
		w.mu.Unlock()
	}
	return w.Connection.Write(ctx, message)
}

func (w *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := w.Connection.Read(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch m := message.(type) {
	case *jsonrpc.Request:
		w.events = append(w.events, m.Method+" "+string(m.Params))
	case *jsonrpc.Response:
		answer := m.Result
		if m.Error != nil {
			answer = json.RawMessage(toJSON(m.Error))
		}
		w.replies = append(w.replies, w.methods[m.ID]+" "+string(answer))
	}
	return message, err
}

// A client is a go-sdk client whose root is the project, and which agrees to whatever a server asks.
type client struct {
	*mcp.ClientSession
	t    *testing.T
	ctx  context.Context
	sdk  *mcp.Client
	wire *tap
}

//nolint:staticcheck // sampling and roots are deprecated in 2026-07-28, but still in use
func connect(s *sandbox, command []string) *client {
	t := s.t
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	sdk := mcp.NewClient(&mcp.Implementation{Name: "real-test", Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "mock", Content: &mcp.TextContent{Text: "a sample"}}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: object{"name": "Tester", "interpretation": "programming"}}, nil
		},
		// Without a handler the SDK does not listen for changes.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	sdk.AddRoots(&mcp.Root{URI: "file://" + s.project})
	for _, method := range []string{callAsTask, "tasks/get", "tasks/result", "tasks/list"} {
		check(t, mcp.AddSendingCustomMethod[*taskParams, *taskResult](sdk, method))
	}
	wire := &tap{transport: &mcp.CommandTransport{Command: s.command(command)}, methods: map[jsonrpc.ID]string{}}
	session, err := sdk.Connect(ctx, wire, nil)
	check(t, err)
	t.Cleanup(func() { session.Close() })
	return &client{session, t, ctx, sdk, wire}
}

// ok fails the test if a request did. Its result is on the tap.
func (c *client) ok(_ mcp.Result, err error) {
	c.t.Helper()
	check(c.t, err)
}

// try calls a tool, with a progress token, and returns its text.
func (c *client) try(tool string, arguments object) (text string, failed bool) {
	c.t.Helper()
	if arguments == nil {
		arguments = object{} // the TypeScript SDK refuses null
	}
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken("progress of " + tool)
	result, err := c.CallTool(c.ctx, params)
	if err != nil {
		c.t.Fatalf("%s: %v", tool, err)
	}
	for _, content := range result.Content {
		if content, ok := content.(*mcp.TextContent); ok {
			text += content.Text
		}
	}
	return text, result.IsError
}

// call calls a tool, which must succeed and say want.
func (c *client) call(tool string, arguments object, want string) {
	c.t.Helper()
	if text, failed := c.try(tool, arguments); failed || !strings.Contains(text, want) {
		c.t.Fatalf("%s said %q (error: %v), want %q", tool, text, failed, want)
	}
}

// refused calls a tool, which must answer with a tool error.
func (c *client) refused(tool string, arguments object) {
	c.t.Helper()
	if text, failed := c.try(tool, arguments); !failed {
		c.t.Fatalf("%s said %q, want an error", tool, text)
	}
}

func (c *client) task(method string, params taskParams) *taskResult {
	c.t.Helper()
	result, err := mcp.CallCustomMethod[*taskParams, *taskResult](c.ctx, c.ClientSession, method, &params)
	check(c.t, err)
	return result
}

// await waits for a notification or request from the server that contains text.
func (c *client) await(text string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("the server sends %q", text), func() bool {
		c.wire.mu.Lock()
		defer c.wire.mu.Unlock()
		return slices.ContainsFunc(c.wire.events, func(event string) bool { return strings.Contains(event, text) })
	})
}

// poll calls a tool until it says want, and keeps those calls off the record.
func (c *client) poll(tool, want string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%s says %q", tool, want), func() bool {
		text, _ := c.try(tool, nil)
		c.wire.mu.Lock()
		defer c.wire.mu.Unlock()
		c.wire.replies = c.wire.replies[:len(c.wire.replies)-1]
		return strings.Contains(text, want)
	})
}
