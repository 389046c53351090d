package app

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/golang-jwt/jwt/v5"
)

// guests stands in for your own login. It numbers the visitors, and gives each a signed session.
// That is not a cookie, so that every tab can be another guest.
type guests struct {
	key   []byte // not the nodes' secret: a session must not pass for a token
	count atomic.Int64
}

func newGuests() *guests { return &guests{key: []byte(rand.Text() + rand.Text())} }

func (g *guests) login(w http.ResponseWriter, _ *http.Request) {
	user := fmt.Sprint("guest-", g.count.Add(1))
	session, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: user}).SignedString(g.key)
	if err != nil {
		fail(w, "cannot sign a session", err)
		return
	}
	reply(w, map[string]string{"session": session})
}

func (g *guests) user(r *http.Request) (name string, loggedIn bool) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return g.key, nil }, jwt.WithValidMethods([]string{"HS256"}))
	return claims.Subject, err == nil
}
