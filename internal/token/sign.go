package token

import (
	"encoding/json"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Claims is what Sign puts in a token. Empty fields are left out.
type Claims struct {
	Subject            string
	Expires            time.Time // kept to the millisecond
	Subscribe, Publish []string
	Info               json.RawMessage
	Audience, Issuer   string
}

// Sign makes a token with HS256. It leaves judging the claims to Verify.
func Sign(secret string, claims Claims) (string, error) {
	if err := checkSecrets([]string{secret}); err != nil {
		return "", err
	}
	byName := jwt.MapClaims{}
	put := func(name string, value any, given bool) {
		if given {
			byName[name] = value
		}
	}
	put("sub", claims.Subject, claims.Subject != "")
	put("exp", float64(claims.Expires.UnixMilli())/1000, !claims.Expires.IsZero())
	put("subscribe", claims.Subscribe, len(claims.Subscribe) > 0)
	put("publish", claims.Publish, len(claims.Publish) > 0)
	put("info", claims.Info, len(claims.Info) > 0)
	put("aud", claims.Audience, claims.Audience != "")
	put("iss", claims.Issuer, claims.Issuer != "")
	return jwt.NewWithClaims(jwt.SigningMethodHS256, byName).SignedString([]byte(secret))
}
