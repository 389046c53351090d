// Package browser tests grapevine.js and examples/chat in Chromium, and examples/nginx.conf in nginx.
package browser
