# Three providers serve the model group `chat`. Each deployment's id is its name in hindlog.
model_list:
  - model_name: chat
    model_info: { id: alpha }
    litellm_params: { model: openai/small, api_base: os.environ/ALPHA_URL, api_key: unused, weight: 4 }
  - model_name: chat
    model_info: { id: beta }
    litellm_params: { model: openai/small, api_base: os.environ/BETA_URL, api_key: unused, weight: 1 }
  - model_name: chat
    model_info: { id: gamma }
    litellm_params: { model: openai/small, api_base: os.environ/GAMMA_URL, api_key: unused, weight: 1 }

litellm_settings:
  # This line is the whole integration, with HINDLOG_URL and HINDLOG_TOKEN in the environment.
  callbacks: [hindlog.litellm.handler]

general_settings:
  master_key: os.environ/GATEWAY_KEY
