// Command modern is a go-sdk server, which speaks 2026-07-28 to clients that do.
// Its echo tool and its journal match those of probe.js.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const noteURI = "note://today"

type input struct {
	Text string `json:"text,omitempty"`
}

func main() {
	journal, err := os.OpenFile(filepath.Join(os.Getenv("PROBE_DIR"), "journal"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(journal, os.Getpid(), "start")

	server := mcp.NewServer(&mcp.Implementation{Name: "modern", Version: "1"}, &mcp.ServerOptions{
		Instructions:       "For tests only.",
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			fmt.Fprintln(journal, os.Getpid(), method)
			return next(ctx, method, request)
		}
	})
	addTools(server)
	server.AddResource(&mcp.Resource{Name: "note", URI: noteURI}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: noteURI, Text: "buy milk"}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "hello"}}}}, nil
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func addTools(server *mcp.Server) {
	type handler func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, error)
	add := func(name, description string, handle handler) {
		tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		mcp.AddTool(server, tool, func(ctx context.Context, call *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			result, err := handle(ctx, call, in)
			return result, nil, err
		})
	}
	text := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}

	add("echo", "Repeats the text it is given", func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, error) {
		return text("echo of " + in.Text), nil
	})
	add("count", "Reports progress", func(ctx context.Context, call *mcp.CallToolRequest, _ input) (*mcp.CallToolResult, error) {
		progress := &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: 1, Total: 2}
		return text("counted"), call.Session.NotifyProgress(ctx, progress)
	})
	add("ask", "Needs input from the client", func(_ context.Context, call *mcp.CallToolRequest, _ input) (*mcp.CallToolResult, error) {
		answer, answered := call.Params.InputResponses["sure"].(*mcp.ElicitResult)
		if !answered {
			return &mcp.CallToolResult{RequestState: "asked", InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?"}}}, nil
		}
		return text(call.Params.RequestState + " and got " + answer.Action), nil
	})
	add("touch", "Updates the note", func(ctx context.Context, _ *mcp.CallToolRequest, _ input) (*mcp.CallToolResult, error) {
		return text("touched"), server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: noteURI})
	})
	add("grow", "Adds a tool", func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, error) {
		add("sprout", "Was added later", func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, error) {
			return text("sprouted"), nil
		})
		return text("grown"), nil
	})
}
