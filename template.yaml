AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Postdate. POST this payload to this URL at this time.

Metadata:
  # The linter splits the empty defaults in VpcConfig, though its condition leaves them out.
  cfn-lint: { config: { ignore_checks: [W1033] } }

Parameters:
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+$'
    ConstraintDescription: must be one e-mail address, or empty
    Description: Where alarms are sent, once its owner confirms. If empty, subscribe to AlarmTopicArn yourself.
  HorizonMinutes:
    Type: Number
    Default: 30
    MinValue: 5
    MaxValue: 720
    Description: Deliveries due within this have a timer. The sweep can be down almost this long before any is late.
  RetentionDays:
    Type: Number
    Default: 30
    MinValue: 1
    MaxValue: 3650
    Description: How long delivered and cancelled records, and so their ids, are kept.
  MaxConcurrency:
    Type: Number
    Default: 50
    MinValue: 2
    MaxValue: 1000
    Description: The most consumers at once for ordinary deliveries. Each sends up to 10 webhooks at a time.
  UrgentConcurrency:
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
    Description: The same for deliveries of high priority.
  BulkConcurrency:
    Type: Number
    Default: 150
    MinValue: 2
    MaxValue: 1000
    Description: The same for bursts, retries, slow receivers and deliveries of low priority.
  Shards:
    Type: Number
    Default: 8
    MinValue: 8
    MaxValue: 64
    Description: Partitions in each lane of the index. More raise the write ceiling, and the cost of a list.
  HeldAlarmHours:
    Type: Number
    Default: 24
    MinValue: 1
    MaxValue: 8760
    Description: An alarm goes on when a delivery has been held for this long.
  AllowedNetworks:
    Type: String
    Default: ""
    # Only what the functions can parse: a typing error must fail the deploy, and not every invocation after it.
    AllowedPattern: '^[ ,]*((((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|(([0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}|(?!([0-9a-fA-F]*:){8})([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})*)?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})*)?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)([ ,]+|$))*$'
    ConstraintDescription: must be CIDR blocks with commas between them, such as 10.0.0.0/16,fd00::/8
    Description: Comma-separated CIDR blocks that may be sent to besides public addresses.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: '^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$'
    ConstraintDescription: must be subnet ids with commas and no spaces between them, or empty
    Description: Private subnets to send from, to reach receivers in a VPC. They need a NAT gateway or VPC endpoints.
  SecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: '^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$'
    ConstraintDescription: must be security group ids with commas and no spaces between them, or empty
    Description: The consumer's security groups in those subnets.
  AllowHttp:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether http URLs are accepted besides https.
  FairQueuing:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether timers carry a MessageGroupId, so that one receiver's backlog does not delay the others.
  ApiRateLimit:
    Type: Number
    Default: 500
    MinValue: 1
    Description: Requests a second that the API takes from all keys together, and from all IAM callers. The rest get a 429.
  ApiBurstLimit:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: Requests that the API takes in one burst.
  PortalRateLimit:
    Type: Number
    Default: 20
    # It is the burst too, and one page makes several calls at once.
    MinValue: 10
    Description: Requests a second, and in one burst, on each of the portal's routes. A whole number below ApiRateLimit.
  PublicUrl:
    Type: String
    Default: ""
    AllowedPattern: '^$|^https://([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?(:[1-9][0-9]{0,3})?(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/*$'
    MaxLength: 512
    ConstraintDescription: must be an https URL with no query, such as https://hooks.example.com, or empty
    Description: The base of receipt URLs and portal links, if you have mapped a domain of your own to HttpApiId.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:iam::([0-9]{12}|aws):policy/([!-~]+/)?[A-Za-z0-9_+=,.@-]+$'
    ConstraintDescription: must be a managed policy's whole ARN, or empty
    Description: The permissions boundary of every role that this stack makes.
  LogRetentionDays:
    Type: Number
    Default: 60
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long log lines are kept. A restore needs them to reach back 35 days.
  FailureRatePercent:
    Type: Number
    Default: 50
    MinValue: 0
    MaxValue: 99
    Description: More failed attempts than this in a hundred raise an alarm.
  HourlyInvocationsAlarm:
    Type: Number
    Default: 500000
    MinValue: 1
    Description: More invocations of the consumer than this in an hour raise an alarm. Set it above your busiest hour.
  CreateDashboard:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether to make a CloudWatch dashboard, which AWS bills once the account has more than three.
  DeletionProtection:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether DynamoDB refuses to delete the table that this stack makes.
  Sending:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: With false, the API works and nothing is sent. What falls due meanwhile goes out once it is true again.
  ExistingTableName:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[A-Za-z0-9_.-]{3,255}$'
    ConstraintDescription: must be a table's name, not its ARN, or empty
    Description: A restored or kept Postdate table to use in place of the stack's own. See docs/guides/restoring.md.
  ExistingBucketName:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$'
    ConstraintDescription: must be a bucket's name, not its ARN or URL, or empty
    Description: The bucket that holds the table's large bodies, to use in place of the stack's own.
  ExistingMasterSecretArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:[A-Za-z0-9/_+=.@-]+-[A-Za-z0-9]{6}$'
    ConstraintDescription: must be a secret's whole ARN, or empty
    Description: The master secret that ExistingTableName was written with.

Rules:
  # Under another master secret, every signature changes and no tag finds its deliveries.
  TableGoesWithMasterSecret:
    Assertions:
      - AssertDescription: Give both ExistingTableName and ExistingMasterSecretArn, or neither.
        Assert: !Or
          - !And [!Equals [!Ref ExistingTableName, ""], !Equals [!Ref ExistingMasterSecretArn, ""]]
          - !And [!Not [!Equals [!Ref ExistingTableName, ""]], !Not [!Equals [!Ref ExistingMasterSecretArn, ""]]]
  SubnetsGoWithSecurityGroups:
    Assertions:
      - AssertDescription: Give both SubnetIds and SecurityGroupIds, or neither.
        Assert: !Or
          - !And [!Equals [!Ref SubnetIds, ""], !Equals [!Ref SecurityGroupIds, ""]]
          - !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDashboard: !Equals [!Ref CreateDashboard, "true"]
  HasPermissionsBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  IsInVpc: !Not [!Equals [!Ref SubnetIds, ""]]
  IsProtected: !Equals [!Ref DeletionProtection, "true"]
  IsSending: !Equals [!Ref Sending, "true"]
  # When one of these turns false, its resource leaves the stack, and its DeletionPolicy keeps it.
  OwnsTable: !Equals [!Ref ExistingTableName, ""]
  OwnsBucket: !Equals [!Ref ExistingBucketName, ""]
  OwnsMasterSecret: !Equals [!Ref ExistingMasterSecretArn, ""]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    CodeUri: .
    MemorySize: 512
    # Lambda's own lines about invocations that succeed would be half of the bill for logs. A level needs JSON.
    LoggingConfig: { LogFormat: JSON, SystemLogLevel: WARN, ApplicationLogLevel: INFO }
    Environment:
      Variables:
        # Otherwise pydantic reads the metadata of every installed package at each cold start.
        PYDANTIC_DISABLE_PLUGINS: __all__
        STACK_NAME: !Ref AWS::StackName
        TABLE_NAME: !If [OwnsTable, !Ref Table, !Ref ExistingTableName]
        QUEUE_URL: !Ref TimerQueue
        URGENT_QUEUE_URL: !Ref UrgentQueue
        BULK_QUEUE_URL: !Ref BulkQueue
        HORIZON_MINUTES: !Ref HorizonMinutes
        RETENTION_DAYS: !Ref RetentionDays
        HELD_ALARM_HOURS: !Ref HeldAlarmHours
        SHARDS: !Ref Shards
        FAIR_QUEUING: !Ref FairQueuing
        ALLOWED_NETWORKS: !Ref AllowedNetworks
        ALLOW_HTTP: !Ref AllowHttp
        SENDING: !Ref Sending

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    Condition: OwnsTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: !If [IsProtected, true, false]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiry, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: lane, AttributeType: S }
        - { AttributeName: lane_at, AttributeType: S }
        - { AttributeName: held_by, AttributeType: S }
        - { AttributeName: held_at, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: lanes
          KeySchema:
            - { AttributeName: lane, KeyType: HASH }
            - { AttributeName: lane_at, KeyType: RANGE }
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [hint, repairs, repair_after] }
        - IndexName: waiting
          KeySchema:
            - { AttributeName: held_by, KeyType: HASH }
            - { AttributeName: held_at, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }

  # It has no expiry rule and no versions: a body lasts as long as its record, and an erase has to remove it.
  # An update that makes it may fail after the API has stored bodies in it. So a rollback keeps it too.
  BodyBucket:
    Type: AWS::S3::Bucket
    Condition: OwnsBucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  BodyBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: OwnsBucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref BodyBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt BodyBucket.Arn, !Sub "${BodyBucket.Arn}/*"]
            Condition: { Bool: { "aws:SecureTransport": "false" } }
          # The roles' own policies name only the stack's present bucket. This stays with one that has left the stack.
          - Effect: Allow
            Principal: { AWS: [!GetAtt ApiRole.Arn, !GetAtt DeliverRole.Arn] }
            Action: ["s3:GetObject", "s3:DeleteObject", "s3:ListBucket"]
            Resource: [!GetAtt BodyBucket.Arn, !Sub "${BodyBucket.Arn}/*"]

  # It carries the ordinary traffic. Each queue has consumers of its own, so none can take another's.
  TimerQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt TimerDeadLetterQueue.Arn
        maxReceiveCount: 5

  UrgentQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt TimerDeadLetterQueue.Arn
        maxReceiveCount: 5

  BulkQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt TimerDeadLetterQueue.Arn
        maxReceiveCount: 5

  TimerDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # Editing GenerateSecretString makes a new value, which would change every signing secret.
  MasterSecret:
    Type: AWS::SecretsManager::Secret
    Condition: OwnsMasterSecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Postdate derives signing secrets and receipt tokens from this. Never change or rotate it.
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  RootKeySecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The root API key of Postdate.
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  # It has no access log, which would hold the tokens in receipt paths.
  HttpApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      # It is not the default authorizer, so it applies only to the route that names it.
      Auth: { EnableIamAuthorizer: true }
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ApiRateLimit
        ThrottlingBurstLimit: !Ref ApiBurstLimit

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Handler: postdate_api.handler.handler
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: { LogGroup: !Ref ApiLogs }
      Timeout: 29
      Environment:
        Variables:
          # No body may be stored before the bucket has its policy. This is a DependsOn that follows the condition.
          BUCKET_NAME: !If [OwnsBucket, !Select [0, [!Ref BodyBucket, !Ref BodyBucketPolicy]], !Ref ExistingBucketName]
          MASTER_SECRET_ID: !If [OwnsMasterSecret, !Ref MasterSecret, !Ref ExistingMasterSecretArn]
          ROOT_KEY_SECRET_ID: !Ref RootKeySecret
          # If empty, links take the request's domain. HttpApi depends on this function, so it cannot be named here.
          API_URL: !Ref PublicUrl
      Events:
        Requests:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi
        # A signature takes the Authorization header, so callers with a role need a route of their own.
        SignedRequests:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi
            Method: ANY
            Path: /iam/{proxy+}
            Auth: { Authorizer: AWS_IAM }
        # These are routes only so that they have a throttle of their own. Never rename or remove one: the stage keeps
        # the settings of a route that has gone, and then refuses every update.
        PortalPage:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi
            Method: ANY
            Path: /portal
            RouteSettings: { ThrottlingRateLimit: !Ref PortalRateLimit, ThrottlingBurstLimit: !Ref PortalRateLimit }
        PortalRoot:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi
            Method: ANY
            Path: /v1/portal
            RouteSettings: { ThrottlingRateLimit: !Ref PortalRateLimit, ThrottlingBurstLimit: !Ref PortalRateLimit }
        PortalRequests:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi
            Method: ANY
            Path: /v1/portal/{proxy+}
            RouteSettings: { ThrottlingRateLimit: !Ref PortalRateLimit, ThrottlingBurstLimit: !Ref PortalRateLimit }

  DeliverFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Handler: postdate_deliver.handler.handler
      Role: !GetAtt DeliverRole.Arn
      LoggingConfig: { LogGroup: !Ref DeliverLogs }
      Timeout: 60
      # Most of its time is spent waiting for receivers, and that is billed by the megabyte.
      MemorySize: 288
      # A timer re-queues itself. Without this, AWS cuts the chain after about 16 hops.
      RecursiveLoop: Allow
      VpcConfig: !If
        - IsInVpc
        - SubnetIds: !Split [",", !Ref SubnetIds]
          SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          BUCKET_NAME: !If [OwnsBucket, !Ref BodyBucket, !Ref ExistingBucketName]
          MASTER_SECRET_ID: !If [OwnsMasterSecret, !Ref MasterSecret, !Ref ExistingMasterSecretArn]
          API_URL: !If
            - HasPublicUrl
            - !Ref PublicUrl
            - !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
          TARGET_ROLE_ARN: !GetAtt TargetRole.Arn
          BULK_CONCURRENCY: !Ref BulkConcurrency
      Events:
        Timers:
          Type: SQS
          Properties:
            Queue: !GetAtt TimerQueue.Arn
            # While this is off, timers wait in the queue.
            Enabled: !If [IsSending, true, false]
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref MaxConcurrency
        UrgentTimers:
          Type: SQS
          Properties:
            Queue: !GetAtt UrgentQueue.Arn
            Enabled: !If [IsSending, true, false]
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref UrgentConcurrency
        BulkTimers:
          Type: SQS
          Properties:
            Queue: !GetAtt BulkQueue.Arn
            Enabled: !If [IsSending, true, false]
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref BulkConcurrency

  SweepFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Handler: postdate_sweep.handler.handler
      Role: !GetAtt SweepRole.Arn
      LoggingConfig: { LogGroup: !Ref SweepLogs }
      Timeout: 55
      # A whole core, so that a page of every shard is armed well inside the timeout.
      MemorySize: 1769
      # The next minute's sweep is the retry.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        EachMinute:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: rate(1 minute)
            RetryPolicy: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
            OmitName: true
            # For the role that SAM makes for the schedule.
            PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]

  # A secret's Id is its ARN.
  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: lambda.amazonaws.com } }]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:Scan
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - OwnsTable
                  - !GetAtt Table.Arn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !If
                    - OwnsTable
                    - !Sub ${Table.Arn}/index/lanes
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/lanes
                  - !If
                    - OwnsTable
                    - !Sub ${Table.Arn}/index/waiting
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/waiting
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt TimerQueue.Arn, !GetAtt UrgentQueue.Arn, !GetAtt BulkQueue.Arn]
              - Effect: Allow
                Action:
                  - s3:PutObject
                  - s3:GetObject
                  - s3:DeleteObject
                Resource: !If
                  - OwnsBucket
                  - !Sub ${BodyBucket.Arn}/*
                  - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}/*
              # Without it, S3 answers a read of a missing object with "access denied".
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !If
                  - OwnsBucket
                  - !GetAtt BodyBucket.Arn
                  - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !If [OwnsMasterSecret, !GetAtt MasterSecret.Id, !Ref ExistingMasterSecretArn]
                  - !GetAtt RootKeySecret.Id
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt ApiLogs.Arn

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: lambda.amazonaws.com } }]
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:DescribeTable
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:Scan
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - OwnsTable
                  - !GetAtt Table.Arn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !If
                    - OwnsTable
                    - !Sub ${Table.Arn}/index/lanes
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/lanes
                  - !If
                    - OwnsTable
                    - !Sub ${Table.Arn}/index/waiting
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/waiting
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: [!GetAtt TimerQueue.Arn, !GetAtt UrgentQueue.Arn, !GetAtt BulkQueue.Arn]
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:DeleteObject
                Resource: !If
                  - OwnsBucket
                  - !Sub ${BodyBucket.Arn}/*
                  - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !If
                  - OwnsBucket
                  - !GetAtt BodyBucket.Arn
                  - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [OwnsMasterSecret, !GetAtt MasterSecret.Id, !Ref ExistingMasterSecretArn]
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt DeliverLogs.Arn
              # Lambda uses these to join the subnets, and asks that they cover every resource.
              - !If
                - IsInVpc
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:DeleteNetworkInterface
                    - ec2:AssignPrivateIpAddresses
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - !Ref AWS::NoValue

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: lambda.amazonaws.com } }]
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                Resource: !If
                  - OwnsTable
                  - !GetAtt Table.Arn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - OwnsTable
                  - !Sub ${Table.Arn}/index/lanes
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/lanes
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt TimerQueue.Arn, !GetAtt UrgentQueue.Arn, !GetAtt BulkQueue.Arn]
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt SweepLogs.Arn

  # Signs for `arn` destinations and `auth` of type `aws`. Users attach policies for what they want reached.
  TargetRole:
    Type: AWS::IAM::Role
    Properties:
      Description: Postdate sends to AWS destinations as this role. It starts with no permission to send.
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { AWS: !GetAtt DeliverRole.Arn } }]

  # These two policies stand apart from their roles, which would otherwise depend on each other.
  AssumeTargetRolePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: assume-target-role
      Roles: [!Ref DeliverRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Resource: !GetAtt TargetRole.Arn }]

  # A user may grant the target role every queue or function. Even then, no endpoint can reach this stack's own.
  ProtectStackPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: protect-postdate
      Roles: [!Ref TargetRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: "*"
            Resource:
              - !If
                - OwnsTable
                - !GetAtt Table.Arn
                - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
              - !If
                - OwnsTable
                - !Sub ${Table.Arn}/*
                - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/*
              - !If
                - OwnsBucket
                - !GetAtt BodyBucket.Arn
                - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}
              - !If
                - OwnsBucket
                - !Sub ${BodyBucket.Arn}/*
                - !Sub arn:${AWS::Partition}:s3:::${ExistingBucketName}/*
              - !GetAtt TimerQueue.Arn
              - !GetAtt UrgentQueue.Arn
              - !GetAtt BulkQueue.Arn
              - !GetAtt TimerDeadLetterQueue.Arn
              - !If [OwnsMasterSecret, !GetAtt MasterSecret.Id, !Ref ExistingMasterSecretArn]
              - !GetAtt RootKeySecret.Id
              - !GetAtt ApiFunction.Arn
              - !Sub ${ApiFunction.Arn}:*
              - !GetAtt DeliverFunction.Arn
              - !Sub ${DeliverFunction.Arn}:*
              - !GetAtt SweepFunction.Arn
              - !Sub ${SweepFunction.Arn}:*

  # EventBridge accepts an event for a bus that does not exist, and drops it. Only a look-up shows that it is missing.
  FindBusesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: find-event-buses
      Roles: [!Ref TargetRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "events:DescribeEventBus", Resource: "*" }]

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /postdate/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  DeliverLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /postdate/${AWS::StackName}/deliver
      RetentionInDays: !Ref LogRetentionDays

  SweepLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /postdate/${AWS::StackName}/sweep
      RetentionInDays: !Ref LogRetentionDays

  # Not encrypted, because CloudWatch cannot publish under SNS's own key. Alarms carry no data of yours.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  # An alarm on a lasting state also notifies when it clears. An alarm on an event does not, because it clears when
  # the events stop, whether or not their cause was fixed.
  #
  # Most of these metrics have gaps. CloudWatch would use older data points in place of the missing ones, so an alarm
  # would fire or clear late and could hide the next event. FILL puts a zero in each gap. It also puts one in the latest
  # minute if that minute's data has not arrived yet, so no alarm may depend on the latest minute alone.
  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-overdue
      AlarmDescription: Something is over 5 minutes late. See docs/operations.md#overdue
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: OldestOverdueSeconds }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: OldestOverdueSeconds
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Maximum
            Period: 60
      DatapointsToAlarm: 3
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  HeldAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-held
      AlarmDescription: >-
        A delivery has been held for longer than HeldAlarmHours.
        Portal endpoints are left out (docs/events.md). See docs/operations.md#held
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: OldestHeldHours }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: OldestHeldHours
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Maximum
            Period: 60
      DatapointsToAlarm: 3
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref HeldAlarmHours
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-sweep-stopped
      AlarmDescription: No sweep has succeeded for 5 minutes. See docs/operations.md#sweep-stopped
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: Sweeps }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: Sweeps
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # The age may include a timer's delay, which is up to 900 seconds.
  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-queue-age
      AlarmDescription: The consumers are not keeping up with the ordinary timers. See docs/operations.md#queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt TimerQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  UrgentQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-urgent-queue-age
      AlarmDescription: The consumers are not keeping up with the urgent timers. See docs/operations.md#urgent-queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt UrgentQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 960
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  BulkQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-bulk-queue-age
      AlarmDescription: The consumers are not keeping up with the bulk timers. See docs/operations.md#bulk-queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt BulkQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2700
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FailedTimersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-timers
      AlarmDescription: The consumer failed on a timer five times. See docs/operations.md#failed-timers
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt TimerDeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: !Sub >-
        A delivery was given up on. Portal endpoints are left out (docs/events.md). The console shows why:
        https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/ See docs/operations.md#dead-letters
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: DeadLetters }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: DeadLetters
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailureRateAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failure-rate
      AlarmDescription: >-
        Too many attempts are failing.
        Portal endpoints are left out (docs/events.md). See docs/operations.md#failure-rate
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: FailedPercent }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: FailedPercent
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Average
            Period: 300
      # One delivery's default retries do not fill this many periods in a row.
      EvaluationPeriods: 4
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref FailureRatePercent
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ArmingFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-arming-failures
      AlarmDescription: Timers could not be sent to the queue. See docs/operations.md#arming-failures
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: ArmingFailures }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: ArmingFailures
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: The API is answering with 5xx. See docs/operations.md#api-errors
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: 5xx }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: 5xx
              Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
            Stat: Sum
            Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # A bulk create answers 200 even if its items failed, so the API's 5xx metric does not count them.
  BulkItemFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-bulk-item-failures
      AlarmDescription: Items of a bulk create failed with a 503. See docs/operations.md#bulk-item-failures
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: BulkItemFailures }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: BulkItemFailures
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # Replaces Lambda's loop detection, which is turned off for the consumer.
  InvocationsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-invocations
      AlarmDescription: The consumer is running more often than expected. See docs/operations.md#invocations
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: Invocations }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Invocations
              Dimensions: [{ Name: FunctionName, Value: !Ref DeliverFunction }]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref HourlyInvocationsAlarm
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  MissedWindowAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-missed-window
      AlarmDescription: A schedule's window passed without a run. See docs/operations.md#missed-window
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: MissedWindows }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: MissedWindows
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedRunAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-run
      AlarmDescription: >-
        A schedule's run failed.
        Portal endpoints are left out (docs/events.md). See docs/operations.md#failed-run
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: FailedRuns }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: FailedRuns
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A stale run is counted every 5 minutes, so any 15 minutes hold a count for as long as it stays stale.
  StaleRunAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stale-run
      AlarmDescription: >-
        A run has made no progress for its stale_after.
        Portal endpoints are left out (docs/events.md). See docs/operations.md#stale-run
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: StaleRuns }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: StaleRuns
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 15
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  GrowingBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-growing-backlog
      AlarmDescription: >-
        A run left more behind than the one before it.
        Portal endpoints are left out (docs/events.md). See docs/operations.md#growing-backlog
      Metrics:
        - { Id: filled, Expression: "FILL(reported, 0)", Label: BacklogGrowth }
        - Id: reported
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Postdate
              MetricName: BacklogGrowth
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
      DatapointsToAlarm: 1
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # Dashboards are shared by all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 4, "properties": {"title": "Alarms", "alarms": [
            "${OverdueAlarm.Arn}", "${HeldAlarm.Arn}", "${SweepStoppedAlarm.Arn}", "${QueueAgeAlarm.Arn}",
            "${UrgentQueueAgeAlarm.Arn}", "${BulkQueueAgeAlarm.Arn}",
            "${FailedTimersAlarm.Arn}", "${DeadLettersAlarm.Arn}", "${FailureRateAlarm.Arn}",
            "${ArmingFailuresAlarm.Arn}", "${ApiErrorsAlarm.Arn}", "${InvocationsAlarm.Arn}",
            "${MissedWindowAlarm.Arn}", "${FailedRunAlarm.Arn}", "${StaleRunAlarm.Arn}",
            "${GrowingBacklogAlarm.Arn}", "${BulkItemFailuresAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Lateness, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
              ["Postdate", "DueToClaimSeconds", "service", "${AWS::StackName}", {"stat": "p50", "label": "p50"}],
              ["Postdate", "DueToClaimSeconds", "service", "${AWS::StackName}", {"stat": "p99", "label": "p99"}],
              ["Postdate", "OldestHeldHours", "service", "${AWS::StackName}", {"yAxis": "right"}],
              ["Postdate", "OldestOverdueSeconds", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Attempts", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Postdate", "AttemptsAccepted", "service", "${AWS::StackName}"],
              ["Postdate", "AttemptsTransient", "service", "${AWS::StackName}"],
              ["Postdate", "AttemptsUnknown", "service", "${AWS::StackName}"],
              ["Postdate", "AttemptsPermanent", "service", "${AWS::StackName}"],
              ["Postdate", "FailedPercent", "service", "${AWS::StackName}", {"stat": "Average", "yAxis": "right"}],
              ["Postdate", "DeadLetters", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Recovery", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Postdate", "Sweeps", "service", "${AWS::StackName}"],
              ["Postdate", "LeaseExpirations", "service", "${AWS::StackName}"],
              ["Postdate", "DuplicatesSuppressed", "service", "${AWS::StackName}"],
              ["Postdate", "ArmingFailures", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Timers", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${UrgentQueue.QueueName}", {"label": "urgent, due"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesDelayed", "QueueName", "${TimerQueue.QueueName}", {"label": "ordinary, waiting"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesDelayed", "QueueName", "${UrgentQueue.QueueName}", {"label": "urgent, waiting"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesDelayed", "QueueName", "${BulkQueue.QueueName}", {"label": "bulk, waiting"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${TimerQueue.QueueName}", {"label": "ordinary, due"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${BulkQueue.QueueName}", {"label": "bulk, due"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${TimerDeadLetterQueue.QueueName}", {"label": "failed"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "API", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"],
              ["Postdate", "BulkItemFailures", "service", "${AWS::StackName}"],
              ["AWS/ApiGateway", "Latency", "ApiId", "${HttpApi}", {"stat": "p99", "yAxis": "right"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Functions", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${ApiFunction}", {"label": "api Errors"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${DeliverFunction}", {"label": "deliver Errors"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${SweepFunction}", {"label": "sweep Errors"}],
              ["AWS/Lambda", "Throttles", "FunctionName", "${ApiFunction}", {"label": "api Throttles"}],
              ["AWS/Lambda", "Throttles", "FunctionName", "${DeliverFunction}", {"label": "deliver Throttles"}],
              ["AWS/Lambda", "Throttles", "FunctionName", "${SweepFunction}", {"label": "sweep Throttles"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Schedules", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Postdate", "MissedWindows", "service", "${AWS::StackName}"],
              ["Postdate", "FailedRuns", "service", "${AWS::StackName}"],
              ["Postdate", "StaleRuns", "service", "${AWS::StackName}"],
              ["Postdate", "BacklogGrowth", "service", "${AWS::StackName}"]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The value for POSTDATE_URL.
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  HttpApiId:
    Description: The HTTP API, for a domain's mapping and for the policies of IAM callers.
    Value: !Ref HttpApi
  RootKeySecretArn:
    Description: The secret that holds the value for POSTDATE_API_KEY.
    Value: !Ref RootKeySecret
  TargetRoleArn:
    Description: Grant this role access to the queues, functions, buses and APIs that endpoints send to.
    Value: !GetAtt TargetRole.Arn
  AlarmTopicArn:
    Description: Every alarm is published here.
    Value: !Ref AlarmTopic
  DashboardName:
    Condition: HasDashboard
    Description: The CloudWatch dashboard.
    Value: !Ref Dashboard
  FailedTimersQueueUrl:
    Description: Timers that the consumer could not handle.
    Value: !Ref TimerDeadLetterQueue
  TableName:
    Description: Holds every record, and outlives the stack.
    Value: !If [OwnsTable, !Ref Table, !Ref ExistingTableName]
  BodyBucketName:
    Description: Holds the large bodies, and outlives the stack.
    Value: !If [OwnsBucket, !Ref BodyBucket, !Ref ExistingBucketName]
  MasterSecretArn:
    Description: The source of every signing secret. It outlives the stack.
    Value: !If [OwnsMasterSecret, !Ref MasterSecret, !Ref ExistingMasterSecretArn]
