package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ui/web"
)

// defaultAddress has a fixed port, so that a link still works after a restart.
const defaultAddress = "127.0.0.1:7327"

func newServeCommand(app *app) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve [A B]",
		Short: "View the history in a browser",
		Long: `Serve the viewer until Ctrl-C, and print its URL. It only reads the store, and
follows a recording or a session that is still writing. Given a folder of stores, it
goes from module to module and from stage to stage. Given two stores or two branches,
as compare is, it shows them side by side.

By default it is open to this machine alone, and takes a free port if its own is in use.
It has no password: on any other address, whoever can reach it can read the IR.`,
		Example: "  sbstore serve\n  sbstore serve old.db new.db\n  sbstore -s crash.db serve --addr localhost:8080",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return usagef("serve takes two stores or two branches to compare, or none; name one store with -s")
			}
			host, _, err := net.SplitHostPort(address)
			if err != nil {
				return usagef("--addr takes HOST:PORT, such as localhost:8080, and not %q", address)
			}
			if host == "" { // an open port must be asked for by name
				host, address = "127.0.0.1", "127.0.0.1"+address
			}
			gctune.ForQuery()
			listenAndServe := func(viewer *web.Server, what string) error {
				defer viewer.Close()
				listener, err := net.Listen("tcp", address)
				if err != nil && !cmd.Flags().Changed("addr") {
					listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
				}
				if err != nil {
					return fmt.Errorf("%w; choose another --addr, or port 0 for a free one", err)
				}
				return serve(app, viewer, listener, host, what)
			}
			if len(args) == 2 {
				return withComparisonViewer(cmd.Context(), app, [2]string(args), host, listenAndServe)
			}
			viewer, err := openViewer(app, host)
			if err != nil {
				return err
			}
			return listenAndServe(viewer, app.storePath())
		},
	}
	cmd.Flags().StringVar(&address, "addr", defaultAddress, "listen on `HOST:PORT`; port 0 is any free one")
	return cmd
}

func openViewer(app *app, host string) (*web.Server, error) {
	if build.IsFolder(app.storePath()) {
		_, err := app.openBuild()
		return web.NewForBuild(app.storePath(), host), err
	}
	h, err := app.open()
	if err != nil {
		return nil, err
	}
	return web.New(h, host), nil
}

func serve(app *app, viewer http.Handler, listener net.Listener, host, what string) error {
	server := &http.Server{Handler: viewer, ReadHeaderTimeout: 10 * time.Second}
	stopped, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(stopped, func() { server.Close() })

	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	app.out.Printf("%s\n", &url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(bound.Port)), Path: "/"})
	if !bound.IP.IsLoopback() {
		app.notef("whoever can reach %s can read this store", bound)
	}
	app.notef("serving %s; press Ctrl-C to stop", what)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
