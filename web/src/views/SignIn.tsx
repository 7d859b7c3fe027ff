import { signIn, token } from "../api/client.ts";
import { Card } from "../ui/Card.tsx";

export function SignIn() {
  return (
    <Card title="This coordinator needs a token" class="sign-in">
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn((new FormData(event.currentTarget).get("token") as string).trim());
        }}
      >
        <small>
          It is the one that the coordinator was started with. This tab remembers it until you close
          it.
        </small>
        <label class="field">
          Token
          <input
            name="token"
            type="password"
            required
            pattern="[ -~]+"
            title="Letters, digits and punctuation of ASCII"
            ref={focus}
          />
        </label>
        {token.value !== null && (
          <p class="notice bad" role="alert">
            That token was not accepted.
          </p>
        )}
        <button class="primary">Connect</button>
      </form>
    </Card>
  );
}

function focus(input: HTMLInputElement | null) {
  input?.focus();
}
