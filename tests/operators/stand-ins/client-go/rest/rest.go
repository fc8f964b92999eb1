// Package rest stands in for client-go's. It has the same names, and does nothing.
package rest

type Request struct {
	verb, namespace, resource, subresource string
}

type Interface interface {
	Get() *Request
	Post() *Request
	Delete() *Request
}

type RESTClient struct{}

func (*RESTClient) Get() *Request    { return &Request{verb: "GET"} }
func (*RESTClient) Post() *Request   { return &Request{verb: "POST"} }
func (*RESTClient) Delete() *Request { return &Request{verb: "DELETE"} }

//go:noinline
func New() Interface { return &RESTClient{} }

//go:noinline
func (r *Request) Resource(resource string) *Request {
	r.resource = resource
	return r
}

//go:noinline
func (r *Request) Namespace(namespace string) *Request {
	r.namespace = namespace
	return r
}

//go:noinline
func (r *Request) AbsPath(segments ...string) *Request {
	r.resource = segments[0]
	return r
}

//go:noinline
func (r *Request) SubResource(names ...string) *Request {
	r.subresource = names[0]
	return r
}

//go:noinline
func (r *Request) Do() {
	println(r.verb, r.namespace, r.resource, r.subresource)
}
