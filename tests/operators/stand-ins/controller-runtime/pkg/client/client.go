// Package client stands in for controller-runtime's. It has the same names, and does nothing.
package client

import "context"

type Object interface{ GetNamespace() string }

type Option interface{}

type Client interface {
	Create(ctx context.Context, object Object, options ...Option) error
	Delete(ctx context.Context, object Object, options ...Option) error
}

type client struct{ calls int }

func (c *client) Create(context.Context, Object, ...Option) error { c.calls++; return nil }
func (c *client) Delete(context.Context, Object, ...Option) error { c.calls--; return nil }

//go:noinline
func New(config *struct{}) (Client, error) { return &client{}, nil }
