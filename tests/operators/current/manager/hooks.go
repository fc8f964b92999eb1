package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// hooked wraps a client, and patches some objects before it deletes them.
type hooked struct {
	client.Client
}

func (h *hooked) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if len(object.GetFinalizers()) > 0 {
		if err := h.Client.Patch(ctx, object, client.Merge); err != nil {
			return err
		}
	}
	return h.Client.Delete(ctx, object, options...)
}
