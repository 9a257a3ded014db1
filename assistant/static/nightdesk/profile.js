// Shows the chosen provider's usual address in the empty address field.
"use strict";

{
  const addresses = JSON.parse(document.getElementById("addresses").textContent);
  const { provider, base_url: address } = document.getElementById("profile").elements;
  const follow = () => {
    address.required = !addresses[provider.value];
    address.placeholder = addresses[provider.value] || "http://127.0.0.1:8000/v1";
  };
  provider.addEventListener("change", follow);
  follow();
}
